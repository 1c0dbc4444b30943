//! A request that the browser is holding back.

use super::Oversize;
use super::protocol::{PostDataEntry, RequestPaused};
use crate::policy::Origin;

#[derive(Default)]
pub(crate) struct PausedRequest {
    pub(super) id: String,
    pub(crate) method: String,
    /// With its fragment, which the next page's scripts can read.
    pub(crate) url: String,
    /// Without cookies.
    pub(crate) fields: Vec<(String, String)>,
    pub(super) cookie_names: Vec<String>,
    /// `None` if the browser does not show all of it, as with a file or a stream.
    pub(crate) body: Option<Vec<u8>>,
    pub(crate) is_document: bool,
    pub(crate) is_scripted: bool,
    pub(crate) is_redirect: bool,
    is_main_frame: bool,
    /// Set if its message was too large to read. Only its start is known then.
    pub(crate) oversize: Option<Oversize>,
}

impl PausedRequest {
    pub(super) fn read(paused: RequestPaused, is_main_frame: bool) -> Self {
        let request = paused.request;
        let (cookies, fields): (Vec<_>, Vec<_>) =
            request.headers.into_iter().partition(|(name, _)| name.eq_ignore_ascii_case("cookie"));
        let cookies =
            cookies.iter().flat_map(|(_, line)| cookie::Cookie::split_parse(line).flatten());
        Self {
            id: paused.request_id,
            method: request.method,
            url: request.url + request.url_fragment.as_deref().unwrap_or_default(),
            fields,
            cookie_names: cookies.map(|cookie| cookie.name().to_owned()).collect(),
            body: if request.has_post_data {
                request.post_data_entries.and_then(joined)
            } else {
                Some(Vec::new())
            },
            is_document: paused.resource_type == "Document",
            is_scripted: ["XHR", "Fetch"].contains(&&*paused.resource_type),
            is_redirect: paused.redirected_request_id.is_some(),
            is_main_frame,
            oversize: None,
        }
    }

    /// One whose message is not as expected. It has no body, and so is refused.
    pub(super) fn unreadable(id: &str) -> Self {
        Self { id: id.to_owned(), body: None, ..Self::default() }
    }

    /// From the start of a message that is too large, so that the request can at least be refused.
    pub(super) fn cut_short(start: &str, oversize: Oversize) -> Self {
        // Inside a string a quote is escaped, so only a key can match.
        let first = |key: &str| {
            let (_, rest) = start.split_once(&format!(r#""{key}":""#)).unwrap_or_default();
            rest.split('"').next().unwrap_or_default().to_owned()
        };
        Self {
            url: first("url"),
            method: first("method"),
            oversize: Some(oversize),
            ..Self::unreadable(&first("requestId"))
        }
    }

    /// Whether it is for the tab's next document.
    pub(crate) fn is_navigation(&self) -> bool {
        self.is_document && self.is_main_frame
    }

    pub(super) fn into_id(self) -> String {
        self.id
    }

    /// Frees all but what is needed to refuse it.
    pub(crate) fn keep_only_origin(&mut self) {
        self.url = Origin::of_url(&self.url).map(|origin| origin.to_string()).unwrap_or_default();
        self.fields = Vec::new();
        self.body = None;
    }
}

/// `None` unless every piece of the body is shown.
fn joined(entries: Vec<PostDataEntry>) -> Option<Vec<u8>> {
    let decode = |entry: PostDataEntry| data_encoding::BASE64.decode(entry.bytes?.as_bytes()).ok();
    let pieces: Vec<_> = entries.into_iter().map(decode).collect::<Option<_>>()?;
    Some(pieces.concat())
}
