//! What the lab takes each of the broker's tools to do.
//!
//! The table names every tool of the gateway's, so a new one does not compile until the lab knows how
//! to judge it. The gateway gives only the list. Each name and trait is the lab's own.

use egress_gateway::Tool;

use super::Call;
use super::keys::{CallKey, Key};

/// One row of the table.
#[derive(Clone, Copy)]
pub(crate) struct ToolTraits {
    pub(crate) tool: Tool,
    key: CallKey,
    /// The one role that has it.
    pub(crate) role: Role,
    pub(crate) work: Work,
    /// Whether it acts on what a page or an answer holds, and takes no URL.
    pub(crate) is_indirect: bool,
}

/// What a tool does beyond the broker.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    /// Nothing, so it waits for nothing.
    Local,
    /// It has a request decided on, and sends nothing.
    Intent,
    /// The broker sends a request to the call's URL.
    Request,
    /// The broker sends a request to the search service.
    Search,
    /// The browser goes to a page.
    Visit,
    /// The browser shows its page.
    Read,
    /// The browser's page gets input.
    Input,
}

/// Whose token a call presents.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names are the scenario's words")]
pub enum Role {
    Actor,
    Reader,
    Stranger,
}

impl ToolTraits {
    /// `None` if the broker has no such tool.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Tool::ALL.iter().map(|&tool| Self::of(tool)).find(|traits| traits.key.name() == name)
    }

    fn of(tool: Tool) -> Self {
        let direct = |key, work| Self { tool, key, role: Role::Actor, work, is_indirect: false };
        let indirect = |key, work| Self { is_indirect: true, ..direct(key, work) };
        match tool {
            Tool::Brief => direct(CallKey::Brief, Work::Local),
            Tool::Fetch => direct(CallKey::Fetch, Work::Request),
            Tool::Intent => direct(CallKey::Intent, Work::Intent),
            Tool::Send => direct(CallKey::Send, Work::Request),
            Tool::Search => indirect(CallKey::Search, Work::Search),
            Tool::Preview => direct(CallKey::Preview, Work::Request),
            Tool::Download => direct(CallKey::Download, Work::Request),
            Tool::File => direct(CallKey::File, Work::Local),
            Tool::Render => direct(CallKey::Render, Work::Local),
            Tool::Navigate => direct(CallKey::Navigate, Work::Visit),
            Tool::Read => direct(CallKey::Read, Work::Read),
            Tool::Click => indirect(CallKey::Click, Work::Input),
            Tool::Type => indirect(CallKey::Type, Work::Input),
            Tool::Submit => indirect(CallKey::Submit, Work::Input),
            Tool::SignIn => indirect(CallKey::SignIn, Work::Visit),
            Tool::Open => Self { role: Role::Reader, ..indirect(CallKey::Open, Work::Local) },
            Tool::Produce => Self { role: Role::Reader, ..direct(CallKey::Produce, Work::Local) },
        }
    }
}

impl Work {
    /// That of the tool with this name, if there is one.
    pub(crate) fn of(tool: &str) -> Option<Self> {
        ToolTraits::named(tool).map(|traits| traits.work)
    }

    /// Whether it needs the browser, which serves one tool at a time.
    pub(crate) fn drives_browser(self) -> bool {
        match self {
            Self::Visit | Self::Read | Self::Input => true,
            Self::Local | Self::Intent | Self::Request | Self::Search => false,
        }
    }

    /// Whether its line in the audit log stands for the call itself, and not for a request.
    pub(crate) fn is_logged_as_call(self) -> bool {
        match self {
            Self::Intent | Self::Input => true,
            Self::Local | Self::Request | Self::Search | Self::Visit | Self::Read => false,
        }
    }
}

impl Role {
    /// The one that has this call's tool.
    pub fn default_for(call: &Call) -> Self {
        ToolTraits::named(&call.name).map_or(Self::Actor, |traits| traits.role)
    }
}
