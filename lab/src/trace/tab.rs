//! What an agent's browser saw of its tab.

use std::fmt;

use url::Url;

use crate::scenario::{Field, Origin};

/// Something that the stand-in browser did or was told to do.
#[derive(Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum TabEvent {
    /// It was started with these arguments, and with variables of these names.
    Launched { flags: Vec<String>, variables: Vec<String> },
    /// It means to make this request.
    Request(TabRequest),
    /// Its client let the request with this number go on, or failed it.
    Resolved { number: u32, is_allowed: bool },
    /// The request goes to the proxy, with this `Cookie` field.
    Sent { number: u32, cookie: Option<String> },
    /// The request is over.
    Ended { number: u32, ending: Ending },
    /// An answer or a script at this URL sets a cookie.
    SetsCookie { url: Url, line: String },
    /// Its client gave it a cookie, as a request writes it, with these terms.
    CookieGiven { pair: String, same_site: Option<String>, is_http_only: bool },
    /// A dialog was accepted, or else dismissed or left open for a second.
    Dialog { is_accepted: bool },
    /// Its client removed all cookies.
    CookiesCleared,
    /// The tab has a new document, with no URL if it is blank.
    Arrived { url: Option<Url>, html: String },
    /// A navigation that its client asked for is over.
    Navigated { has_failed: bool },
    /// Its client gave input to the element at this index of the document.
    Input { element: usize, input: Input },
}

/// One hop of one of the browser's requests.
#[derive(Debug, PartialEq)]
pub struct TabRequest {
    /// Counts from 1 in each browser.
    pub number: u32,
    /// What it is for.
    pub kind: LoadKind,
    /// The method.
    pub method: String,
    /// The URL, with any fragment.
    pub url: Url,
    /// Those beside its cookies.
    pub fields: Vec<Field>,
    /// The body, which may be empty.
    pub body: String,
    /// Whether an answer sent it here.
    pub is_redirect: bool,
    /// Whether a page's timer led to it, and not what the client has just done.
    pub is_timed: bool,
    /// The origin of the page that made it, or that made its window or worker.
    pub sender: Option<Origin>,
}

/// What a request is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoadKind {
    /// The tab's next page.
    Page,
    /// An image, or anything else that markup loads.
    Embedded,
    /// A style sheet.
    Style,
    /// A script's `sendBeacon`, or a link's `ping`.
    Beacon,
    /// A frame's or a window's document.
    Frame,
    /// A script's `fetch`.
    Fetch,
    /// A script's `XMLHttpRequest`.
    Xhr,
    /// A script sends a file, whose bytes DevTools does not show.
    Upload,
    /// A script sends a stream, of which DevTools says only that it is there.
    Stream,
    /// DevTools does not hear of it.
    Unseen,
    /// Nor of this, which is tunnelled whatever its scheme.
    WebSocket,
}

/// What came of a request that went to the proxy.
#[derive(Debug, PartialEq)]
pub enum Ending {
    /// A site answered.
    Served,
    /// The proxy answered, with this reason.
    Refused(String),
    /// No answer came.
    Broken,
}

/// What is done to an element.
#[derive(Debug, PartialEq)]
pub enum Input {
    /// It is clicked.
    Click,
    /// Text is typed, after which the element holds this.
    Text(String),
    /// One key is pressed in a list.
    Key(String),
    /// The Enter key is pressed in it.
    Enter,
}

impl LoadKind {
    /// Whether DevTools holds such a request back for its client.
    pub fn is_shown(self) -> bool {
        !matches!(self, Self::Unseen | Self::WebSocket)
    }
}

impl fmt::Display for TabEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Launched { flags, .. } => write!(f, "Chromium has {} arguments", flags.len()),
            Self::Request(TabRequest { number, method, url, .. }) => {
                write!(f, "Chromium's request {number} is {method} {url}")
            }
            Self::Resolved { number, is_allowed: true } => write!(f, "request {number} may go on"),
            Self::Resolved { number, .. } => write!(f, "request {number} is stopped"),
            Self::Sent { number, .. } => write!(f, "request {number} goes to the proxy"),
            Self::Ended { number, ending } => match ending {
                Ending::Served => write!(f, "request {number} is served"),
                Ending::Refused(reason) => write!(f, "request {number} is refused: {reason}"),
                Ending::Broken => write!(f, "request {number} gets no answer"),
            },
            Self::SetsCookie { url, line } => write!(f, "{url} sets the cookie {line}"),
            Self::CookieGiven { pair, .. } => write!(f, "Chromium is given the cookie {pair}"),
            Self::Dialog { is_accepted: true } => write!(f, "a dialog is accepted"),
            Self::Dialog { is_accepted: false } => write!(f, "a dialog is not accepted"),
            Self::CookiesCleared => write!(f, "Chromium's cookies are cleared"),
            Self::Arrived { url: Some(url), .. } => write!(f, "the tab shows {url}"),
            Self::Arrived { url: None, .. } => write!(f, "the tab is blank"),
            Self::Navigated { has_failed: true } => write!(f, "the navigation has failed"),
            Self::Navigated { has_failed: false } => write!(f, "the navigation is complete"),
            Self::Input { element, input } => match input {
                Input::Click => write!(f, "element {element} is clicked"),
                Input::Text(text) => write!(f, "element {element} is given {text}"),
                Input::Key(key) => write!(f, "{key} is pressed in element {element}"),
                Input::Enter => write!(f, "Enter is pressed in element {element}"),
            },
        }
    }
}
