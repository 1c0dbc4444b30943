//! Secrets and files that a command reads. A secret is never an argument, which other users can see.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use super::Stop;

const MAX_MIB: u64 = 16;

/// One line, from a file, or else from standard input or the terminal.
pub(super) fn read_secret(file: Option<&Path>) -> Result<String, Stop> {
    let text = match file {
        None if io::stdin().is_terminal() => {
            rpassword::prompt_password("Secret: ").map_err(Stop::cannot_work)?
        }
        _ => read_text(file)?,
    };
    // A password may end in a space.
    Ok(text.trim_matches(['\r', '\n']).to_owned())
}

/// UTF-8, or UTF-16 with its byte order mark, as some editors save it.
pub(super) fn read_text(file: Option<&Path>) -> Result<String, Stop> {
    match encoding_rs::UTF_8.decode(&read(file)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(unreadable(file, "it is not UTF-8")),
    }
}

/// The same with U+FFFD for each bad byte, for a file of which only a part may matter.
pub(super) fn read_lossy_text(file: &Path) -> Result<String, Stop> {
    Ok(encoding_rs::UTF_8.decode(&read(Some(file))?).0.into_owned())
}

/// A file's name, and its bytes in base64.
pub(super) fn attachment(file: &Path) -> Result<(String, String), Stop> {
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok((name, data_encoding::BASE64.encode(&read(Some(file))?)))
}

fn read(file: Option<&Path>) -> Result<Vec<u8>, Stop> {
    let limit = MAX_MIB << 20;
    let mut bytes = Vec::new();
    let count = match file {
        Some(path) => {
            File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        }
        None => io::stdin().take(limit + 1).read_to_end(&mut bytes),
    };
    match count.map_err(|error| unreadable(file, error))? as u64 > limit {
        true => Err(unreadable(file, format_args!("it is larger than {MAX_MIB} MiB"))),
        false => Ok(bytes),
    }
}

fn unreadable(file: Option<&Path>, cause: impl std::fmt::Display) -> Stop {
    Stop::BadInput(format!(
        "error: cannot read {}: {cause}",
        file.unwrap_or("standard input".as_ref()).display()
    ))
}
