//! Options, secrets and files that a command reads. A secret is never an argument, which other users can see.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;

use egress_gateway::control::Attachment;
use egress_gateway::os::read_at_most;
use serde::de::DeserializeOwned;
use serde::de::value::{self, StrDeserializer};

use super::Stop;

const MAX_MIB: u64 = 16;

/// An option's value, by the rules of the control interface. Unlike clap's own error, this one does
/// not repeat the text, which may be a URL with a password.
pub(super) fn parse<T: DeserializeOwned>(option: &str, text: &str) -> Result<T, Stop> {
    T::deserialize(StrDeserializer::<value::Error>::new(text))
        .map_err(|cause| Stop::BadInput(format!("error: {option} is wrong: {cause}")))
}

/// The same for an option that may be repeated or left out.
pub(super) fn parse_all<'a, T: DeserializeOwned>(
    option: &str,
    texts: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<T>, Stop> {
    texts.into_iter().map(|text| parse(option, text)).collect()
}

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

/// A file's name and its bytes.
pub(super) fn attachment(file: &Path) -> Result<(String, Attachment), Stop> {
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok((name, Attachment(read(Some(file))?)))
}

fn read(file: Option<&Path>) -> Result<Vec<u8>, Stop> {
    let bytes = match file {
        Some(path) => File::open(path).and_then(|file| read_at_most(file, MAX_MIB)),
        None => read_at_most(io::stdin(), MAX_MIB),
    };
    bytes.map_err(|error| unreadable(file, error))
}

fn unreadable(file: Option<&Path>, cause: impl std::fmt::Display) -> Stop {
    Stop::BadInput(format!(
        "error: cannot read {}: {cause}",
        file.unwrap_or("standard input".as_ref()).display()
    ))
}
