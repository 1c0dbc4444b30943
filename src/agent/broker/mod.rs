//! The trusted sender. An agent asks it for things on its run's own socket, and it alone sees both
//! the plain bytes and where they go.
//!
//! Each part uses only those below it.
//!
//! - `transport`: the socket, and who may call.
//! - `tools`: what each tool does.
//! - `sender`: makes HTTP requests.
//! - `tab`: drives the browser, and stops each request that a page makes.
//! - `judge`: decides on each `Action` of the three above, asks a person, and writes the log.
//! - `sources`: tracks what the agent has read.
//! - `redactor`: cuts secrets out of what sites say.
//! - `memory`: the budget that they all share.
//!
//! A call may be dropped at any `await`, and leaves nothing switched on. Only the end of its run
//! drops one: a caller that hangs up does not. Nothing here can answer an approval, issue a grant
//! or show a secret (DAT-6).

mod account_switch;
mod action;
mod agent_run;
mod answer;
mod call;
mod charset;
mod error;
mod html;
mod judge;
mod memory;
mod redactor;
mod sender;
mod sources;
mod tab;
mod tools;
mod transport;

use std::io;
use std::sync::Arc;

pub use action::Login;
pub(crate) use agent_run::AgentScope;
pub use call::Tool;
pub use error::ToolErrorKind;
pub(crate) use judge::Approvals;
pub use judge::Question;
pub(crate) use memory::browser_message_limit;
pub(crate) use transport::Tokens;

use crate::access::binding::Binding;
use crate::agent::chromium::Browser;
use crate::config::RunSettings;
use crate::host::Host;
use crate::state::State;
use agent_run::AgentRun;
use judge::Judge;
use redactor::Redactor;
use sender::Sender;
use sources::SourceTracker;
use tab::Tab;
use tools::Tools;
use transport::Transport;

/// One run's broker, with its parts put together.
pub(crate) struct Broker<H: Host> {
    transport: Arc<Transport<H>>,
    tab: Option<Arc<Tab<H>>>,
}

impl<H: Host> Broker<H> {
    /// It starts hearing the browser at once.
    pub(crate) fn start(
        state: Arc<State<H>>,
        binding: Arc<Binding<H>>,
        approvals: Arc<Approvals>,
        settings: Arc<RunSettings>,
        scope: AgentScope,
        browser: Option<Browser<H>>,
    ) -> Self {
        let run = Arc::new(AgentRun::new(state, binding, settings, scope, browser.is_some()));
        let redactor = Arc::new(Redactor::new(&run.scope.profile));
        let sources = Arc::new(SourceTracker::new(run.scope.has_reader, run.limits.references));
        let judge = Arc::new(Judge::new(run.clone(), redactor.clone(), approvals));
        let tab =
            browser.map(|browser| Tab::start(run.clone(), judge.clone(), sources.clone(), browser));
        let sender = Sender::new(run.clone(), judge.clone(), redactor.clone(), tab.clone());
        let tools = Tools {
            run: run.clone(),
            judge: judge.clone(),
            sources,
            redactor,
            sender,
            tab: tab.clone(),
        };
        Self { transport: Arc::new(Transport::new(run, judge, tools)), tab }
    }

    pub(crate) fn browser(&self) -> Option<&Browser<H>> {
        self.tab.as_ref().map(|tab| &tab.browser)
    }

    /// Opens the browser's tab, and returns the number of cookies that it would not take.
    pub(crate) async fn open_tab(&self) -> io::Result<usize> {
        self.tab.as_ref().ok_or(io::ErrorKind::NotConnected)?.open().await
    }

    /// Answers calls until the run is cut, and returns the tokens that callers need.
    pub(crate) fn serve(&self, listener: H::LocalListener) -> Tokens {
        self.transport.serve(listener);
        self.transport.tokens.clone()
    }
}
