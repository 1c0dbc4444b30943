//! The tab's security state. It does no I/O: it is told what happened, and rules on requests.

use url::Url;

use crate::agent::broker::action::Action;
use crate::agent::broker::error::ToolError;
use crate::agent::chromium::Shown;
use crate::policy::{Concern, Origin};

const MAX_BLOCKED_LISTED: usize = 50;

#[derive(Default)]
pub(super) struct TabState {
    shown: Shown,
    is_loading: bool,
    /// The origin whose page lives on while another origin loads, and must not use that one's reach.
    leaving: Option<Origin>,
    /// Set while a page is being ended, when its windows and workers may still be running.
    is_ending_page: bool,
    /// Whether the agent has clicked or typed in this page. Until then it acts only for itself.
    has_input: bool,
    is_filling_form: bool,
    /// The origins that this page asked for in vain.
    blocked: Vec<Origin>,
    turn: TurnState,
}

/// What holds only while one tool has the tab. It goes when that ends, in whatever way.
#[derive(Default)]
struct TurnState {
    /// A navigation that the judge has allowed already.
    expected: Option<Url>,
    /// The site at which trusted code is typing a login.
    signing_in: Option<Origin>,
    /// The first refusal that the tool should hear of.
    refusal: Option<ToolError>,
}

/// What the agent has done to the page.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Input {
    /// Keys, or a click on a button or a field.
    ToForm,
    /// Any other click.
    Click,
}

/// What is to become of a page's request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ruling {
    /// The judge has allowed it already.
    AlreadyAllowed,
    /// It needs no approval.
    Unasked,
    OutOfReach,
    /// The judge decides, as on any visit.
    Visit,
    /// A person must approve it.
    Risky(Concern),
}

/// A request for something within a page, such as an image or a script's `fetch`.
pub(super) struct Resource<'a> {
    pub(super) action: &'a Action,
    pub(super) is_frame: bool,
    /// Whether it goes to the page's own origin or to one of the run's `resources`.
    pub(super) is_in_reach: bool,
    /// Whether it would use a login on behalf of another site.
    pub(super) is_forged: bool,
}

/// What the browser has done.
impl TabState {
    pub(super) fn load_started(&mut self) {
        self.is_loading = true;
    }

    pub(super) fn load_stopped(&mut self) {
        self.is_loading = false;
    }

    /// A navigation has been let go. `earlier` is the tab's origin, if this one leads to another.
    pub(super) fn departed(&mut self, earlier: Option<Origin>) {
        // `has_input` stays until the next page is there, since this one lives on if none comes.
        self.is_filling_form = false;
        self.blocked.clear();
        // A redirect does not change whose page is still there.
        if self.shown == Shown::Page {
            self.leaving = self.leaving.take().or(earlier);
        }
    }

    pub(super) fn arrived(&mut self, shown: Shown) {
        self.shown = shown;
        self.leaving = None;
        self.has_input = false;
    }

    /// Whatever was loading has arrived or come to nothing.
    pub(super) fn came_to_rest(&mut self) {
        self.leaving = None;
    }
}

/// What a tool has done.
impl TabState {
    /// Call it when a tool gets the tab, and when it lets go.
    pub(super) fn reset_turn(&mut self) {
        self.turn = TurnState::default();
    }

    pub(super) fn expect(&mut self, navigation: Option<Url>) {
        self.turn.expected = navigation;
    }

    /// For the rest of the turn, the site's forms need no approval and no other site may load.
    pub(super) fn start_sign_in(&mut self, site: Origin) {
        self.turn.signing_in = Some(site);
    }

    pub(super) fn note_input(&mut self, input: Input) {
        self.has_input = true;
        self.is_filling_form |= input == Input::ToForm;
    }

    pub(super) fn start_ending_page(&mut self) {
        self.is_ending_page = true;
    }

    pub(super) fn finish_ending_page(&mut self) {
        self.is_ending_page = false;
    }

    pub(super) fn take_refusal(&mut self) -> Option<ToolError> {
        self.turn.refusal.take()
    }
}

/// What a page may do.
impl TabState {
    pub(super) fn rule_on_navigation(&mut self, action: &Action) -> Ruling {
        let is_expected = |url: &mut Url| *url == action.url && action.only_reads();
        if self.turn.expected.take_if(is_expected).is_some() {
            return Ruling::AlreadyAllowed;
        }
        let is_form_by_get = self.is_filling_form && action.url.query().is_some();
        let is_form = !action.only_reads() || is_form_by_get;
        // A page that the agent has worked in may send its form just as a sign-in begins.
        let is_agents_form = is_form && self.has_input;
        let is_elsewhere = |site: &Origin| *site != action.origin;
        if self.turn.signing_in.as_ref().is_some_and(is_elsewhere) {
            Ruling::OutOfReach
        } else if self.is_signing_in() && !is_agents_form {
            Ruling::Unasked
        } else if is_form {
            Ruling::Risky(Concern::FormSubmission)
        } else {
            Ruling::Visit
        }
    }

    pub(super) fn rule_on_resource(&self, resource: &Resource<'_>) -> Ruling {
        let Resource { action, is_frame, is_in_reach, is_forged } = *resource;
        // Another origin's frame could take the focus, and with it the password.
        let could_take_keys =
            is_frame && self.turn.signing_in.as_ref().is_some_and(|site| *site != action.origin);
        let is_write_after_input = self.has_input && !action.only_reads();
        if could_take_keys || !is_in_reach {
            Ruling::OutOfReach
        } else if is_forged || is_write_after_input {
            Ruling::Risky(Concern::Message)
        } else {
            Ruling::Unasked
        }
    }

    pub(super) fn note_blocked(&mut self, origin: Origin) {
        if self.blocked.len() < MAX_BLOCKED_LISTED && !self.blocked.contains(&origin) {
            self.blocked.push(origin);
        }
    }

    pub(super) fn note_refusal(&mut self, error: ToolError) {
        self.turn.refusal.get_or_insert(error);
    }

    pub(super) fn leaving(&self) -> Option<&Origin> {
        self.leaving.as_ref()
    }

    pub(super) fn blocked(&self) -> &[Origin] {
        &self.blocked
    }

    pub(super) fn has_input(&self) -> bool {
        self.has_input
    }

    pub(super) fn is_loading(&self) -> bool {
        self.is_loading
    }

    pub(super) fn is_ending_page(&self) -> bool {
        self.is_ending_page
    }

    pub(super) fn is_signing_in(&self) -> bool {
        self.turn.signing_in.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::broker::action::Initiator;
    use crate::policy::Sources;

    fn request(method: &str, url: &str) -> Action {
        let visit = Action::get(Initiator::Page, url, Sources::default()).unwrap();
        Action { method: method.to_owned(), ..visit }
    }

    #[test]
    fn form_passes_unasked_only_during_the_turn_of_a_sign_in() {
        let form = request("POST", "https://shop.example/login");
        let mut tab = TabState::default();
        tab.start_sign_in(form.origin.clone());
        assert_eq!(tab.rule_on_navigation(&form), Ruling::Unasked);
        assert_eq!(
            tab.rule_on_navigation(&request("GET", "https://b.example")),
            Ruling::OutOfReach
        );
        tab.reset_turn();
        assert_eq!(tab.rule_on_navigation(&form), Ruling::Risky(Concern::FormSubmission));
    }

    #[test]
    fn expected_navigation_passes_once_and_within_its_turn() {
        let visit = request("GET", "https://shop.example/");
        let mut tab = TabState::default();
        tab.expect(Some(visit.url.clone()));
        assert_eq!(tab.rule_on_navigation(&visit), Ruling::AlreadyAllowed);
        assert_eq!(tab.rule_on_navigation(&visit), Ruling::Visit);
        tab.expect(Some(visit.url.clone()));
        tab.reset_turn();
        assert_eq!(tab.rule_on_navigation(&visit), Ruling::Visit);
    }

    #[test]
    fn input_counts_until_the_next_page_is_there() {
        let action = &request("POST", "https://shop.example/buy");
        let write = Resource { action, is_frame: false, is_in_reach: true, is_forged: false };
        let mut tab = TabState::default();
        assert_eq!(tab.rule_on_resource(&write), Ruling::Unasked);
        tab.note_input(Input::Click);
        tab.reset_turn();
        tab.departed(None);
        assert_eq!(tab.rule_on_resource(&write), Ruling::Risky(Concern::Message));
        tab.arrived(Shown::Page);
        assert_eq!(tab.rule_on_resource(&write), Ruling::Unasked);
    }
}
