//! What the browser says unasked.

use serde::Deserialize;

use super::devtools::Params;
use super::protocol::{AuthRequired, FrameEvent, FrameNavigated, RequestPaused, ResponseFields};
use super::{Browser, Challenger, PausedRequest};
use crate::host::Host;

pub(crate) enum Event {
    Request(PausedRequest),
    /// A request, by its id, was asked for a login.
    Challenge {
        request: String,
        by: Challenger,
    },
    LoadStarted,
    LoadStopped,
    /// The tab has a new document.
    Arrived(Shown),
    Dialog,
    /// A site has replaced or deleted an imported cookie.
    CookieReplaced,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Shown {
    #[default]
    Blank,
    Page,
}

impl<H: Host> Browser<H> {
    /// `None` for an event that is of no interest, or cannot be read.
    pub(super) fn event(&self, method: &str, params: Params<'_>) -> Option<Event> {
        let is_tab = |frame: &str| self.tab.get().is_some_and(|tab| tab.target == frame);
        // The page would wait for ever if one of these two were not answered.
        let params = match (method, params) {
            ("Page.javascriptDialogOpening", _) => return Some(Event::Dialog),
            ("Fetch.requestPaused", Params::CutShort(start, oversize)) => {
                return Some(Event::Request(PausedRequest::cut_short(start, oversize)));
            }
            (_, Params::CutShort(..)) => return None,
            (_, Params::Whole(params)) => params,
        };
        match method {
            "Fetch.requestPaused" => {
                let id = params["requestId"].as_str()?.to_owned();
                let Ok(paused) = RequestPaused::deserialize(params) else {
                    return Some(Event::Request(PausedRequest::unreadable(&id)));
                };
                let is_main_frame = is_tab(&paused.frame_id);
                Some(Event::Request(PausedRequest::read(paused, is_main_frame)))
            }
            "Fetch.authRequired" => {
                let AuthRequired { request_id, auth_challenge } =
                    AuthRequired::deserialize(params).ok()?;
                Some(Event::Challenge { request: request_id, by: auth_challenge.source })
            }
            "Page.frameStartedLoading" => is_tab(&FrameEvent::deserialize(params).ok()?.frame_id)
                .then_some(Event::LoadStarted),
            "Page.frameStoppedLoading" => is_tab(&FrameEvent::deserialize(params).ok()?.frame_id)
                .then_some(Event::LoadStopped),
            "Page.frameNavigated" => {
                let FrameNavigated { frame } = FrameNavigated::deserialize(params).ok()?;
                let shown = if frame.url == "about:blank" { Shown::Blank } else { Shown::Page };
                is_tab(&frame.id).then_some(Event::Arrived(shown))
            }
            "Network.responseReceivedExtraInfo" => {
                let answer = ResponseFields::deserialize(params).ok()?;
                self.note_set_cookies(&answer).then_some(Event::CookieReplaced)
            }
            _ => None,
        }
    }
}
