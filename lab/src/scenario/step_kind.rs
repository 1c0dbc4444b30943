//! Which keys of a step say what it does, and which may stand beside each of those.

use egress_gateway::yaml::{Fields, Node, Problem};

use super::expect::StepClass;
use super::keys::{Key, StepKey, WalkedKey};

const OF_CLIENT: [StepKey; 5] =
    [StepKey::Connection, StepKey::As, StepKey::From, StepKey::Clients, StepKey::Run];

/// A step as it is written, whose keys belong together.
pub(super) struct WrittenStep<'a> {
    /// The key that says what it does, and that key's place and value.
    pub(super) key: StepKey,
    pub(super) place: &'a Node,
    pub(super) value: &'a Node,
    /// What its `expect` is about.
    pub(super) class: StepClass,
    pub(super) fields: Fields<'a>,
}

impl<'a> WrittenStep<'a> {
    pub(super) fn read(node: &'a Node) -> Result<Self, Problem> {
        let fields = StepKey::fields(node)?;
        let found =
            StepKey::ALL.iter().find_map(|&key| Some((key, form(key)?, fields.entry(key)?)));
        let Some((key, (mut class, extras), (place, value))) = found else {
            return Err(node
                .problem("this step does nothing")
                .hint("add get, request, browse, open, raw or wait"));
        };
        if key == StepKey::Stop && value.text() != Ok("gateway") {
            class = StepClass::Control;
        }
        let mut fitting = [&[key, StepKey::Expect], extras].concat();
        if matches!(class, StepClass::Request | StepClass::Page) {
            fitting.extend(OF_CLIENT);
        }
        for (other, _) in node.entries()? {
            let name = other.text()?;
            if !fitting.iter().any(|fits| fits.name() == name) {
                let problem = other.problem(format!("`{name}` cannot stand beside `{key}`"));
                return Err(problem.hint("each step starts with its own `- ` and does one thing"));
            }
        }
        Ok(Self { key, place, value, class, fields })
    }
}

/// Whether this key says what a step does.
pub(super) fn is_kind(key: &str) -> bool {
    StepKey::named(key).and_then(form).is_some()
}

/// What the `expect` of this kind of step is about, and the keys that only it may add. `None` for a
/// key that only stands beside others.
fn form(key: StepKey) -> Option<(StepClass, &'static [StepKey])> {
    use StepKey::*;
    Some(match key {
        Get => (StepClass::Request, &[Headers, Tls]),
        Request => (StepClass::Request, &[Tls]),
        Browse => (StepClass::Page, &[Headers]),
        Open | Websocket => (StepClass::Request, &[]),
        Raw => (StepClass::Request, &[Partial, Repeat, Size, HalfClose]),
        Control | Monitor => (StepClass::Control, &[Body]),
        Grant | Revoke | AddRoute | RemoveRoute | SignIn => (StepClass::Control, &[]),
        Reload | Restart => (StepClass::Settings, &[]),
        Start => (StepClass::Start, &[]),
        Agent => (StepClass::Agent, &[Run, Role, Strangers, Cancel]),
        Await => (StepClass::Pause, &[Times]),
        Wait | Together | Callers | Stop | Machine | Network | Approver | CopySecret
        | EditRecord | ExitNode | Tailnet | Daemon | Guard | Browser | Vault | Disk | Store
        | Gateway | Clock => (StepClass::Pause, &[]),
        Headers | Tls | Partial | Repeat | Size | HalfClose | Connection | As | From | Clients
        | Run | Body | Times | Role | Strangers | Cancel | Expect => return None,
    })
}
