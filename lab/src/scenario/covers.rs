//! The least that a scenario must do to test a promise that it says it `covers`.

use std::net::IpAddr;

use egress_gateway::yaml::{Node, Problem};

use super::{
    Action, Answer, Case, Hostname, Operation, Origin, RunStepKind, Script, Settings, StepKind, Via,
};
use crate::addresses::TABLE;

/// Something without which a promise is not put to the test.
struct Need {
    /// Promises, and families of them.
    promises: &'static [&'static str],
    words: &'static str,
    is_met: fn(&Script) -> bool,
}

const NEEDS: [Need; 13] = [
    Need {
        promises: &[
            "DST-1", "DST-3", "DST-4", "DST-5", "DST-6", "DST-9", "DST-10", "HTTP", "CAP-2",
            "CAP-3", "CAP-4", "RTE-1", "RTE-5",
        ],
        words: "a request",
        is_met: |script| has_request(script) || has_start(script),
    },
    Need {
        promises: &["DST", "CAP", "RTE", "AUD"],
        words: "a request, or a step of the operator",
        is_met: |script| {
            step_kinds(script)
                .any(|kind| !matches!(kind, StepKind::Wait(_) | StepKind::Together(_)))
        },
    },
    Need { promises: &["DST-7", "DST-8"], words: "a request for a name", is_met: asks_for_name },
    Need {
        promises: &["DST-11"],
        words: "a `local` exception",
        is_met: |script| has_setting(script, "local") || expects_private_host_served(script),
    },
    Need {
        promises: &["DST-12"],
        words: "`allow_ranges` or `deny_ranges`",
        is_met: |script| {
            has_setting(script, "allow_ranges")
                || has_setting(script, "deny_ranges")
                || expects_private_host_served(script)
        },
    },
    Need { promises: &["HTTP-2", "HTTP-7"], words: "a tunnel", is_met: has_tunnel },
    Need {
        promises: &["CAP-1", "CAP-2", "CAP-4"],
        words: "a grant or a run",
        is_met: |script| {
            has_setting(script, "grants") || asks_for_grant(script) || has_start(script)
        },
    },
    Need {
        promises: &["RTE-2"],
        words: "a world with runs",
        is_met: |script| script.runs.is_some(),
    },
    Need {
        promises: &["RTE-3", "RTE-4", "RUN", "LEA"],
        words: "a run, or a step about a route",
        is_met: |script| has_start(script) || manages_routes(script),
    },
    Need {
        promises: &["RTE-5", "TUN"],
        words: "a step that uses an `oauth` or `sign_in` route",
        is_met: uses_tailnet,
    },
    Need { promises: &["BRW"], words: "a run", is_met: has_start },
    Need {
        promises: &["VLT"],
        words: "a world with runs, and a step that uses it",
        is_met: |script| {
            script.runs.is_some()
                && (has_start(script) || manages_routes(script) || asks_operator_socket(script))
        },
    },
    Need {
        promises: &["DAT", "ZON"],
        words: "an `agent` step, or a request in a world with canaries",
        is_met: |script| has_call(script) || (has_request(script) && !script.canaries.is_empty()),
    },
];

/// An error for each item of `covers` that none of the cases could test.
pub(super) fn untested(covers: &Node, cases: &[Case]) -> Result<Vec<Problem>, Problem> {
    let mut problems = Vec::new();
    for item in covers.items()? {
        let id = item.text()?;
        let family = id.split('-').next().unwrap_or_default();
        let unmet = NEEDS
            .iter()
            .filter(|need| need.promises.contains(&id) || need.promises.contains(&family))
            .find(|need| !cases.iter().any(|case| (need.is_met)(&case.script)));
        problems.extend(unmet.map(|need| {
            item.problem(format!("no step of this scenario can test {id}"))
                .hint(format!("that takes {}; add one, or take {id} out of `covers`", need.words))
        }));
    }
    Ok(problems)
}

fn step_kinds(script: &Script) -> impl Iterator<Item = &StepKind> {
    script.steps.iter().map(|step| &step.kind)
}

fn actions(script: &Script) -> impl Iterator<Item = &Action> {
    step_kinds(script).filter_map(|kind| match kind {
        StepKind::Client { action, .. } => Some(action),
        _ => None,
    })
}

fn has_request(script: &Script) -> bool {
    actions(script).next().is_some() || has_call(script)
}

fn has_call(script: &Script) -> bool {
    step_kinds(script).any(|kind| matches!(kind, StepKind::Run(RunStepKind::Agent { .. }, _)))
}

fn has_start(script: &Script) -> bool {
    step_kinds(script).any(|kind| matches!(kind, StepKind::Run(RunStepKind::Start(_), _)))
}

fn asks_for_grant(script: &Script) -> bool {
    step_kinds(script).any(|kind| matches!(kind, StepKind::Operation(Operation::Grant { .. })))
}

fn asks_operator_socket(script: &Script) -> bool {
    step_kinds(script).any(|kind| matches!(kind, StepKind::Operation(Operation::Ask { .. })))
}

fn manages_routes(script: &Script) -> bool {
    step_kinds(script).any(|kind| {
        matches!(
            kind,
            StepKind::Run(
                RunStepKind::AddRoute(_) | RunStepKind::RemoveRoute(_) | RunStepKind::SignIn(_),
                _
            )
        )
    })
}

/// A page, raw bytes and a run may each lead to any name.
fn asks_for_name(script: &Script) -> bool {
    let is_address = |origin: Option<Origin>| {
        origin.is_some_and(|origin| matches!(origin.host, Hostname::Address(_)))
    };
    has_start(script)
        || actions(script).any(|action| match action {
            Action::Request(request) => !is_address(Origin::of_url(&request.url.to_string())),
            Action::Open(target) => !is_address(Origin::of_request("CONNECT", target)),
            _ => true,
        })
}

fn has_tunnel(script: &Script) -> bool {
    has_call(script)
        || actions(script)
            .any(|action| matches!(action, Action::Browse(_)) || action.is_tunnelled())
}

/// Settings that must be rejected count too, whatever they hold.
fn has_setting(script: &Script, key: &str) -> bool {
    script.policy.keys().any(|set| set == key)
        || step_kinds(script).any(|kind| match kind {
            StepKind::Operation(Operation::Reload(settings) | Operation::Restart(settings)) => {
                match settings {
                    Settings::Valid(policy) => policy.keys().any(|set| set == key),
                    Settings::Invalid(_) => true,
                }
            }
            _ => false,
        })
}

/// Such a step passes only under a deployed policy that opens the host.
fn expects_private_host_served(script: &Script) -> bool {
    let is_private = |ip: &IpAddr| TABLE.forbids(*ip).is_some();
    script.steps.iter().filter(|step| step.needs_service()).any(|step| {
        let StepKind::Client { action: Action::Request(request) | Action::Browse(request), .. } =
            &step.kind
        else {
            return false;
        };
        match Origin::of_url(&request.url.to_string()).map(|origin| origin.host) {
            Some(Hostname::Address(ip)) => is_private(&ip),
            Some(Hostname::Name(name)) => match script.dns.get(&name) {
                Some(Answer::Addresses(addresses)) => addresses.iter().any(is_private),
                _ => TABLE.forbids_name(&name),
            },
            None => false,
        }
    })
}

fn uses_tailnet(script: &Script) -> bool {
    let routes = script.runs.iter().flat_map(|world| &world.routes);
    let names = Vec::from_iter(
        routes.filter(|route| !matches!(route.via, Via::Proxy)).map(|route| &route.id.name),
    );
    let starts_on_one = step_kinds(script).any(|kind| match kind {
        StepKind::Run(RunStepKind::Start(start), _) => {
            [&start.route.name].into_iter().chain(&start.fallback).any(|name| names.contains(&name))
        }
        _ => false,
    });
    starts_on_one || manages_routes(script) || (!names.is_empty() && asks_operator_socket(script))
}
