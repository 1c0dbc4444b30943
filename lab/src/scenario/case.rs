//! A loaded file, its scenarios, and their cases.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egress_gateway::yaml::{Node, Source, Value, printable};

use super::{KnownGap, Script, hazard};

/// One file.
#[derive(Debug)]
pub struct ScenarioFile {
    /// Its path within the corpus, without the extension.
    pub id: String,
    /// Its text.
    pub source: Arc<Source>,
    /// Where its snapshot is.
    pub snapshot: Stored,
    /// Whether it is a file of the built-in corpus, or an unchanged copy of one.
    pub is_built_in: bool,
    /// One for each document.
    pub scenarios: Vec<Scenario>,
}

impl ScenarioFile {
    pub(super) fn of_text(name: &str, text: &str) -> Self {
        Self {
            id: file_id(Path::new(name)),
            source: Source::new(name, text).into(),
            snapshot: Stored::BuiltIn(None),
            is_built_in: false,
            scenarios: Vec::new(),
        }
    }

    /// The document that one of its scenarios was read from, with its comments.
    pub fn text_of(&self, scenario: &Scenario) -> &str {
        let text = self.source.text();
        let at = text.floor_char_boundary(scenario.document.span.start);
        let start = text[..at].rfind("\n---").map_or(0, |mark| mark + "\n---".len());
        text[start..text[at..].find("\n---").map_or(text.len(), |mark| at + mark)].trim()
    }
}

/// Where a snapshot is kept.
#[derive(Debug)]
pub enum Stored {
    /// At this path, if it exists.
    File(PathBuf),
    /// In the program.
    BuiltIn(Option<&'static str>),
}

/// One YAML document.
#[derive(Debug)]
pub struct Scenario {
    /// Its `id`, or else its path.
    pub id: String,
    /// The promises that it tests.
    pub covers: Vec<&'static str>,
    /// The mutants that one of its cases must catch.
    pub catches: Vec<&'static str>,
    /// `must` or `strict`.
    pub level: &'static str,
    /// One for each combination in `each`.
    pub cases: Vec<Case>,
    pub(super) document: Node,
}

impl Scenario {
    /// Whether it tests this gateway's own choice, and not what any sound one does.
    pub fn is_strict(&self) -> bool {
        self.level == "strict"
    }

    /// All that it says, without its comments, quoting and layout.
    pub fn meaning(&self) -> String {
        fn plain(node: &Node) -> String {
            match &node.value {
                Value::Nothing => "~".to_owned(),
                Value::Text(text) => format!("{}:{text}", text.len()),
                Value::List(items) => format!("[{}]", String::from_iter(items.iter().map(plain))),
                Value::Map(entries) => format!(
                    "{{{}}}",
                    String::from_iter(
                        entries.iter().map(|(key, value)| plain(key) + &plain(value))
                    )
                ),
            }
        }
        plain(&self.document)
    }
}

/// A scenario with its variables filled in.
#[derive(Debug)]
pub struct Case {
    /// The scenario's id, then the variables in brackets.
    pub id: String,
    /// What tells it from the other cases of its file. It does not change when the file moves.
    pub key: String,
    /// What must be true, as a sentence.
    pub name: String,
    /// Why it is expected to fail.
    pub known_gap: Option<KnownGap>,
    /// What is played.
    pub script: Script,
    /// Played too, if the script uses a scheme without showing that the gateway serves it at all.
    pub control: Option<Arc<Script>>,
    /// Whether a program made it. Its hazards then need not take effect, and it has no snapshot.
    pub is_generated: bool,
    pub(crate) hazards: hazard::Hazards,
    pub(super) binding: Vec<(Node, Node)>,
}

pub(super) fn file_id(path: &Path) -> String {
    printable(&path.with_extension("").to_string_lossy()).into_owned()
}
