//! Checks that a script's steps name only runs, routes, gateways and exit nodes that its world has.

use egress_gateway::yaml::Problem;

use super::{AgentCheck, Check, Flaw, Operation, Script, Settings, Step, StepKind};
use super::{DIRECT, RouteId, RunStepKind, RunWorld, UNNAMED};

struct Known<'a> {
    world: &'a RunWorld,
    routes: Vec<&'a RouteId>,
    runs: Vec<&'a str>,
    agents: Vec<&'a str>,
}

pub(super) fn check(script: &Script) -> Result<(), Problem> {
    let Some(world) = &script.runs else {
        script.policy.check_without_runs()?;
        for step in script.steps.iter() {
            if let StepKind::Operation(
                Operation::Reload(Settings::Valid(policy))
                | Operation::Restart(Settings::Valid(policy)),
            ) = &step.kind
            {
                policy.check_without_runs()?;
            }
        }
        let is_about_runs = |step: &&Step| {
            matches!(step.kind, StepKind::Run(..) | StepKind::Client { run: Some(_), .. })
                || step.expect.iter().flat_map(|expect| expect.checks()).any(Check::needs_runs)
        };
        return script.steps.iter().find(is_about_runs).map_or(Ok(()), |step| {
            let problem = Problem::new(step.span, "this step needs a gateway that manages runs");
            Err(problem
                .hint("add `routes`, or `runs: {}`; to stop the gateway, write `stop: gateway`"))
        });
    };
    // Inside `together`, a step may name what a later one makes.
    let step_kinds = || {
        script.steps.iter().filter_map(|step| {
            if let StepKind::Run(kind, _) = &step.kind { Some(kind) } else { None }
        })
    };
    let added = step_kinds().filter_map(|kind| {
        if let RunStepKind::AddRoute(route) = kind { Some(route) } else { None }
    });
    let starts = || {
        step_kinds().filter_map(|kind| {
            if let RunStepKind::Start(start) = kind { Some(start) } else { None }
        })
    };
    let known = Known {
        world,
        routes: world.routes.iter().chain(added).map(|route| &route.id).collect(),
        runs: starts().map(|start| start.run.as_str()).collect(),
        agents: starts()
            .filter(|start| start.agent.is_some())
            .map(|start| start.run.as_str())
            .collect(),
    };
    script.steps.iter().try_for_each(|step| known.check(step))
}

impl Known<'_> {
    fn check(&self, step: &Step) -> Result<(), Problem> {
        let among = |kind: &str, name: &str, names: &[&str]| match names.contains(&name) {
            true => Ok(()),
            false => Err(Problem::new(step.span, format!("this scenario has no {kind} `{name}`"))
                .suggest(name, names)),
        };
        let gateways = Vec::from_iter(self.world.gateways.iter().map(String::as_str));
        let gateway = |name: &Option<String>| {
            name.iter().try_for_each(|name| among("gateway", name, &gateways))
        };
        let exits = Vec::from_iter(self.world.exit_nodes.iter().map(|node| node.name.as_str()));
        let route = |owner: &str, name: &str| {
            let own = self.routes.iter().filter(|id| id.owner == owner).map(|id| id.name.as_str());
            among("route", name, &Vec::from_iter(own.chain([DIRECT, UNNAMED])))
        };
        let checks = || step.expect.iter().flat_map(|expect| expect.checks());
        let profiles =
            Vec::from_iter(self.world.profiles.iter().map(|profile| profile.name.as_str()));
        for check in checks() {
            if let Check::Agent(AgentCheck::SignedInAs(name)) = check {
                among("profile", name, &[&profiles[..], &["nobody", "stranger"]].concat())?;
            }
            if let Check::SeenFrom(exit) = check {
                among("way out", exit, &[&exits[..], &["gateway", "upstream"]].concat())?;
            }
        }
        let kind = match &step.kind {
            StepKind::Client { run: Some(run), .. } => {
                let Some((run, flaw)) = run.split_once('/') else {
                    return among("run", run, &self.runs);
                };
                let flaws =
                    Vec::from_iter(Flaw::NAMES.iter().map(|&(name, _)| name).chain(["other_id"]));
                return among("run", run, &self.runs).and(among("flaw", flaw, &flaws));
            }
            StepKind::Run(kind, _) => kind,
            _ => return Ok(()),
        };
        match kind {
            RunStepKind::Start(start)
                if checks().any(|check| {
                    matches!(
                        check,
                        Check::Anything | Check::NotStarted("unknown_route" | "unknown_profile")
                    )
                }) =>
            {
                gateway(&start.gateway)
            }
            RunStepKind::Start(start) => {
                start
                    .agent
                    .as_ref()
                    .and(start.profile.as_ref())
                    .map_or(Ok(()), |name| among("profile", name, &profiles))?;
                let mut names = [&start.route.name].into_iter().chain(&start.fallback);
                names
                    .try_for_each(|name| route(&start.route.owner, name))
                    .and(gateway(&start.gateway))
            }
            RunStepKind::Agent { run, .. } => {
                among("run with an `agent` called", run, &self.agents)
            }
            RunStepKind::Stop { .. } | RunStepKind::RemoveRoute(_) | RunStepKind::SignIn(_)
                if checks().any(|check| matches!(check, Check::Anything)) =>
            {
                Ok(())
            }
            RunStepKind::Stop { run, .. } => among("run", run, &self.runs),
            RunStepKind::RemoveRoute(id) | RunStepKind::SignIn(id) => route(&id.owner, &id.name),
            RunStepKind::CopySecret { from, to, .. } => {
                route(&from.owner, &from.name).and(route(&to.owner, &to.name))
            }
            RunStepKind::ExitNode(name, _) => among("exit node", name, &exits),
            RunStepKind::Store { gateway: name, .. }
            | RunStepKind::Gateway(name, _)
            | RunStepKind::Clock { gateway: name, .. } => gateway(name),
            _ => Ok(()),
        }
    }
}
