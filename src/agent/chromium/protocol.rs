//! The parts of DevTools' replies and events that are read. One that lacks a part is an error.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::profile::Cookie;

/// The reply to a call that is made only for its effect.
pub(super) type Done = serde::de::IgnoredAny;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub(super) struct NodeId(i64);

#[derive(Deserialize)]
pub(super) struct Version {
    pub(super) product: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewContext {
    pub(super) browser_context_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewTarget {
    pub(super) target_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewSession {
    pub(super) session_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Navigation {
    pub(super) error_text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Targets {
    pub(super) target_infos: Vec<Target>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Target {
    pub(super) target_id: String,
    pub(super) r#type: String,
    pub(super) browser_context_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct DocumentTree {
    pub(super) root: Document,
}

/// The tab's document at one moment. Its elements cannot be reached once another has replaced it.
#[derive(Deserialize)]
pub(crate) struct Document {
    #[serde(rename = "documentURL")]
    pub(crate) url: String,
    #[serde(rename = "nodeId")]
    pub(super) node: NodeId,
}

#[derive(Deserialize)]
pub(super) struct OuterHtml {
    #[serde(rename = "outerHTML")]
    pub(super) html: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Matches {
    pub(super) node_ids: Vec<NodeId>,
}

#[derive(Deserialize)]
pub(super) struct Quads {
    /// Each has the x and y of four corners, clockwise.
    pub(super) quads: Vec<[f64; 8]>,
}

#[derive(Deserialize)]
pub(super) struct AccessibilityTree {
    pub(super) nodes: Vec<AccessibilityNode>,
}

#[derive(Deserialize)]
pub(super) struct AccessibilityNode {
    pub(super) role: Option<AccessibilityValue>,
    /// An empty field has none.
    pub(super) value: Option<AccessibilityValue>,
    #[serde(default)]
    pub(super) properties: Vec<AccessibilityProperty>,
}

#[derive(Deserialize)]
pub(super) struct AccessibilityValue {
    #[serde(default)]
    pub(super) value: Value,
}

#[derive(Deserialize)]
pub(super) struct AccessibilityProperty {
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct Cookies {
    pub(super) cookies: Vec<Cookie>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RequestPaused {
    pub(super) request_id: String,
    pub(super) frame_id: String,
    pub(super) resource_type: String,
    pub(super) redirected_request_id: Option<String>,
    pub(super) request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    pub(super) method: String,
    pub(super) url: String,
    pub(super) url_fragment: Option<String>,
    pub(super) headers: BTreeMap<String, String>,
    #[serde(default)]
    pub(super) has_post_data: bool,
    pub(super) post_data_entries: Option<Vec<PostDataEntry>>,
}

#[derive(Deserialize)]
pub(super) struct PostDataEntry {
    /// In base64. A file or a stream has none.
    pub(super) bytes: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AuthRequired {
    pub(super) request_id: String,
    pub(super) auth_challenge: AuthChallenge,
}

#[derive(Deserialize)]
pub(super) struct AuthChallenge {
    #[serde(default)]
    pub(super) source: Challenger,
}

/// Who asks for a login.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(crate) enum Challenger {
    Proxy,
    #[default]
    Server,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FrameEvent {
    pub(super) frame_id: String,
}

#[derive(Deserialize)]
pub(super) struct FrameNavigated {
    pub(super) frame: Frame,
}

#[derive(Deserialize)]
pub(super) struct Frame {
    pub(super) id: String,
    pub(super) url: String,
}

/// An answer's raw fields. The lines of a repeated one are joined by line breaks.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ResponseFields {
    pub(super) headers: BTreeMap<String, String>,
    pub(super) blocked_cookies: Vec<BlockedCookie>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BlockedCookie {
    pub(super) cookie_line: String,
}
