//! The most memory that each kind of work can take, which is claimed before it starts.

use super::Limits;
use crate::agent::chromium::PausedRequest;
use crate::agent::profile::Profile;

/// The task of a paused request, and its line in the log.
const PER_PAUSED_REQUEST: usize = 8 << 10;

/// A URL, a field, a selector or typed text, which is encoded and copied several times over.
pub(crate) fn of_text(size: usize) -> usize {
    32 * size
}

/// A request's body, one copy to send, and the part of it that a question shows.
pub(crate) fn of_body(size: usize, limits: &Limits) -> usize {
    2 * size + of_hiding(size.min(limits.shown))
}

/// The request, and a copy of it as an action.
pub(crate) fn of_paused(request: &PausedRequest, limits: &Limits) -> usize {
    let fields = request.fields.iter().map(|(name, value)| name.len() + value.len());
    let head = request.url.len() + fields.sum::<usize>();
    let body = request.body.as_ref().map_or(0, Vec::len);
    // The browser has encoded its URL and fields already, so they grow no more than a body.
    PER_PAUSED_REQUEST + 2 * (head + body) + of_body(head + body, limits)
}

/// Text from a site, while the profile's secrets are cut out of it and it is handed over.
pub(crate) fn of_answer(size: usize, profile: &Profile) -> usize {
    if profile.own_secrets().next().is_none() && profile.sites.is_empty() {
        of_showing(size)
    } else {
        of_hiding(size)
    }
}

/// The bytes, and their base64.
pub(crate) fn of_showing(size: usize) -> usize {
    size * 5 / 2
}

/// The parser's tree, which can have a node for each line and each mark, and the HTML.
pub(crate) fn of_markdown(markdown: &[u8]) -> usize {
    let marks = markdown.iter().filter(|&&byte| byte.is_ascii_punctuation() || byte < b' ');
    10 * markdown.len() + 192 * marks.count()
}

/// The bytes, a copy without secrets, and the list of the secrets' places, which can be dense.
fn of_hiding(size: usize) -> usize {
    size * 11 / 2
}
