//! Finds what may be a path in a command, a script or a configuration of unknown syntax.
//!
//! It offers too much on purpose. Its caller keeps only what exists.

use std::collections::BTreeSet;

/// Stands for `$(profile_dir)`, whose value may hold spaces.
pub(super) const PROFILE_DIR: &str = "\u{e000}";
const QUOTES: [char; 3] = ['"', '\'', '`'];
const PUNCTUATION: &str = "\"'`,;:=@()[]{}<>|&";
/// Beside one of these, a plain word may be a folder. Elsewhere `src` is just Squid's keyword.
const FOLDER_HINTS: [&str; 5] = ["cd ", "dir", "folder", "include", "path"];

/// Text that may be a path, or a pattern of paths.
#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Mention {
    pub(super) path: String,
    pub(super) may_be_folder: bool,
}

pub(super) fn find(text: &str) -> BTreeSet<Mention> {
    let mut mentions = BTreeSet::new();
    let is_one_word = !text.contains(char::is_whitespace);
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        let lowercase = line.to_lowercase();
        let has_hint = is_one_word || FOLDER_HINTS.iter().any(|hint| lowercase.contains(hint));
        for piece in pieces(&without_variable_names(line)) {
            let path = as_pattern(piece);
            let has_name = path.contains(char::is_alphanumeric) || path.starts_with(PROFILE_DIR);
            if has_name || text == "." {
                let may_be_folder =
                    has_hint || path.contains(['/', '.']) || path.starts_with(PROFILE_DIR);
                mentions.insert(Mention { path, may_be_folder });
            }
        }
    }
    mentions
}

/// A path may hold spaces or punctuation, so the line is cut in several ways.
fn pieces(line: &str) -> Vec<&str> {
    let mut pieces = vec![line];
    pieces.extend(line.split_once([' ', '\t', '=']).map(|(_, value)| value.trim()));
    pieces.extend(line.split(QUOTES).skip(1));
    pieces.extend(line.split_whitespace());
    pieces.extend(line.split(|c: char| c.is_whitespace() || PUNCTUATION.contains(c)));
    pieces
}

/// `$NAME` and `${NAME}` become a bare `$`, and `${NAME:-default}` its default.
fn without_variable_names(line: &str) -> String {
    let mut parts = line.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('}') {
            Some((name, rest)) if name.starts_with('{') => {
                text.extend([name.split_once(":-").map_or("$", |(_, default)| default), rest])
            }
            _ => text
                .extend(["$", part.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')]),
        }
    }
    text
}

/// A variable at the start is taken for a folder that is searched anyway, and a later one for any text.
fn as_pattern(piece: &str) -> String {
    let start = piece.find(PROFILE_DIR).unwrap_or(0);
    piece[start..].trim_start_matches("$/").replace('$', "*")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_however_they_are_written() {
        for (text, path) in [
            ("include rules.conf", "rules.conf"),
            ("include my rules.conf", "my rules.conf"),
            ("acl bad dstdomain \"lists/bad names\"", "lists/bad names"),
            ("proxy --acl=acl.yaml;", "acl.yaml"),
            ("{ files: [a.txt,b.txt] }", "b.txt"),
            (". ${HERE}/common.sh", "common.sh"),
            ("cat modes/$MODE.conf", "modes/*.conf"),
            ("cat ${RULES:-default.conf}", "default.conf"),
            ("-f\u{e000}/a.conf", "\u{e000}/a.conf"),
        ] {
            assert!(find(text).iter().any(|it| it.path == path), "{text}: {:?}", find(text));
        }
    }

    #[test]
    fn comments_wildcards_and_keywords_name_no_folder() {
        let mentions = find("# see docs/\nacl all src * / .\n");
        let is_harmless = |it: &Mention| it.path.contains(' ') || !it.may_be_folder;
        assert!(mentions.iter().all(is_harmless), "{mentions:?}");
        assert!(find("cd rules").iter().any(|it| it.path == "rules" && it.may_be_folder));
    }
}
