//! A request that the browser is holding back.

use serde_json::{Value, json};

use super::{Oversize, text};
use crate::policy::Origin;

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
    pub(crate) is_main_frame: bool,
    /// Set if its message was too large to read. Only its start is known then.
    pub(crate) oversize: Option<Oversize>,
}

impl PausedRequest {
    pub(super) fn read(params: &Value, is_main_frame: bool) -> Self {
        let request = &params["request"];
        let (cookies, fields): (Vec<_>, Vec<_>) = request["headers"]
            .as_object()
            .into_iter()
            .flatten()
            .partition(|(name, _)| name.eq_ignore_ascii_case("cookie"));
        let cookies =
            cookies.iter().flat_map(|(_, line)| cookie::Cookie::split_parse(text(line)).flatten());
        let piece =
            |entry: &Value| data_encoding::BASE64.decode(entry["bytes"].as_str()?.as_bytes()).ok();
        let pieces = request["postDataEntries"]
            .as_array()
            .and_then(|entries| entries.iter().map(piece).collect::<Option<Vec<_>>>());
        Self {
            id: text(&params["requestId"]),
            method: text(&request["method"]),
            url: text(&request["url"]) + &text(&request["urlFragment"]),
            fields: fields.into_iter().map(|(name, value)| (name.clone(), text(value))).collect(),
            cookie_names: cookies.map(|cookie| cookie.name().to_owned()).collect(),
            body: if request["hasPostData"] == true {
                pieces.map(|pieces| pieces.concat())
            } else {
                Some(Vec::new())
            },
            is_document: params["resourceType"] == "Document",
            is_scripted: params["resourceType"] == "XHR" || params["resourceType"] == "Fetch",
            is_redirect: params["redirectedRequestId"].is_string(),
            is_main_frame,
            oversize: None,
        }
    }

    /// From the start of a message that is too large, so that the request can at least be refused.
    pub(super) fn cut_short(start: &str, oversize: Oversize) -> Self {
        // Inside a string a quote is escaped, so only a key can match.
        let first = |key: &str| {
            let (_, rest) = start.split_once(&format!(r#""{key}":""#)).unwrap_or_default();
            rest.split('"').next().unwrap_or_default().to_owned()
        };
        let request = json!({ "url": first("url"), "method": first("method") });
        let params = json!({ "requestId": first("requestId"), "request": request });
        Self { oversize: Some(oversize), ..Self::read(&params, false) }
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
