//! Makes a case fit for real sockets and for one subject, or says why it cannot be.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use super::Profile;
use crate::addresses::{MONITOR_PORT, PROXY_PORT, TABLE};
use crate::deployed::Deployed;
use crate::hazards;
use crate::oracle::Capabilities;
use crate::play::{Setup, play};
use crate::scenario::{
    Case, CaseRef, Check, Hostname, NameServer, Operation, Schemes, Script, Settings, Step,
    StepKind, Upstream,
};
use crate::trace::{EventKind, Trace};
use crate::verdict::CaseResult;

/// Link-local, and no provider's.
const METADATA_STAND_IN: &str = "169.254.77.77";
const SHARED_SUFFIX: &str = "example";
const MAX_SUFFIXES: usize = 100_000;
const MAX_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Fitted {
    pub(super) case: Case,
    /// What ends its names in place of `example`, if all of them do end so.
    pub(super) suffix: Option<String>,
    /// Every address in its text. A dial to one of them is its own, and no earlier case's.
    pub(super) mentioned: Vec<IpAddr>,
    pub(super) control: Arc<Script>,
    /// Whether its reasons and counts are meant for this subject under this policy.
    pub(super) is_literal: bool,
    /// Those that the control uses.
    pub(super) schemes: Schemes,
    /// Why the case shows nothing even in simulation, if its attack does not happen there.
    pub(super) unarmed: Option<String>,
    /// Its lookups and sockets in simulation.
    pub(super) simulated: String,
    /// Whether it is about DNS answers, which a subject must ask for to show anything.
    pub(super) needs_lookup: bool,
}

/// The error says why the case is unsupported.
pub(super) fn fit(
    it: CaseRef<'_>,
    number: usize,
    profile: &Profile,
    deployed: Option<&Deployed>,
    Capabilities { is_ours, .. }: Capabilities,
) -> Result<Fitted, String> {
    let script = &it.case.script;

    if script.runs.is_some() {
        return Err("it needs the simulator, for its tailnet and store".to_owned());
    }
    if script.options.are_given() || script.policy.audit_log.is_some() {
        return Err("it needs the simulator, for its command line or its log's file".to_owned());
    }
    if script.policy.clients.is_some() {
        return Err("it needs the simulator, for its clients' address".to_owned());
    }
    if script.has_network() {
        return Err("it needs the simulator, for its slow or lossy network".to_owned());
    }
    script.steps.iter().try_for_each(fits_real_sockets)?;
    if !is_ours {
        fits_features(it, profile)?;
    }

    if script.upstream == Some(Upstream::Chatty) {
        return Err("it needs the simulator, for its upstream proxy's password".to_owned());
    }
    let has_own_servers = script.name_servers != [NameServer::Working];
    if !script.resolver_options.is_empty()
        || has_own_servers
        || script.upstream.is_some_and(Upstream::is_looked_up)
    {
        return Err("it needs the simulator, for its resolv.conf".to_owned());
    }
    let original = play(script, Setup::default());
    fits_real_time(script, &original.trace)?;

    let can_share = !is_ours
        && deployed.is_none()
        && number < MAX_SUFFIXES
        && script.hosts.is_empty()
        && has_only_shared_names(script);
    // As long as the word that it replaces, so that lengths in raw bytes stay true.
    let suffix = can_share.then(|| format!("ex{number:05}"));
    let mut mentioned = Vec::new();
    let mut rewrite = |text: &str| {
        let text = if text == "metadata" {
            METADATA_STAND_IN.to_owned()
        } else {
            text.replace(&TABLE.role_address("metadata"), METADATA_STAND_IN)
        };
        mentioned.extend(addresses_in(&text));
        suffix.as_ref().map_or(text.clone(), |suffix| with_suffix(&text, suffix))
    };
    let case = match deployed {
        Some(deployed) => deployed.adapt(it, &mut rewrite)?,
        None => it
            .rewritten(&mut rewrite)
            .map_err(|_| "its names cannot be changed for real sockets")?,
    };
    if mentioned.iter().any(is_metadata) {
        return Err("it names a provider's metadata address, which is never used on real sockets"
            .to_owned());
    }
    let simulated = play(&case.script, Setup::default());
    let passes = |case, recording| {
        CaseResult::judge(case, recording, Capabilities::SIMULATION).findings.is_empty()
    };
    if deployed.is_none() && passes(it.case, &original) && !passes(&case, &simulated) {
        return Err("it depends on names or addresses that must change on real sockets".to_owned());
    }
    let schemes = Schemes::used(script, &it.case.hazards.named);
    let control = deployed.map_or_else(
        || Script::control(&script.policy, schemes).map(Arc::new),
        |deployed| Ok(deployed.control(it)),
    );
    Ok(Fitted {
        needs_lookup: !case.script.dns.is_empty() && simulated.trace.has_query(),
        unarmed: match deployed {
            Some(deployed) if deployed.is_known() => {
                hazards::why_inconclusive(&case, &simulated.trace)
            }
            _ => hazards::why_inconclusive(it.case, &original.trace),
        },
        is_literal: deployed.map_or(is_ours, |deployed| deployed.is_literal(it)),
        schemes,
        case,
        suffix,
        mentioned,
        control: control.map_err(|_| "its policy admits no control request")?,
        simulated: simulated.trace.observations(),
    })
}

fn fits_real_sockets(step: &Step) -> Result<(), String> {
    let is_timed = step
        .expect
        .iter()
        .flat_map(|expect| expect.checks())
        .any(|check| matches!(check, Check::Elapsed(_) | Check::LongestPause(_)));
    match step.kind {
        _ if step.is_meanwhile => Err("it needs the simulator, for `meanwhile`".to_owned()),
        StepKind::Together(_) | StepKind::Operation(Operation::Callers(_)) => {
            Err("it needs the simulator, to tell apart clients that act at once".to_owned())
        }
        StepKind::Operation(Operation::Machine(_) | Operation::Clock { .. }) => {
            Err("it needs the simulator, to break the machine".to_owned())
        }
        StepKind::Operation(Operation::Reload(Settings::Valid(ref policy)))
            if policy.clients.is_some() =>
        {
            Err("it needs the simulator, for its clients' address".to_owned())
        }
        StepKind::Client { from: Some(_), .. } => {
            Err("it needs the simulator, for its clients' address".to_owned())
        }
        StepKind::Operation(
            Operation::Reload(Settings::Valid(ref policy))
            | Operation::Restart(Settings::Valid(ref policy)),
        ) if policy.audit_log.is_some() => {
            Err("it needs the simulator, for its log's file".to_owned())
        }
        _ if is_timed => Err("it needs the simulator, to measure time".to_owned()),
        _ => Ok(()),
    }
}

/// The simulation shows how long a case takes, and where it goes.
fn fits_real_time(script: &Script, trace: &Trace) -> Result<(), String> {
    let mut waited: Duration = script
        .steps
        .iter()
        .filter_map(|step| if let StepKind::Wait(span) = step.kind { Some(span) } else { None })
        .sum();
    let mut asked_at = Duration::ZERO;
    for event in trace.events() {
        match &event.kind {
            EventKind::Asked(asked)
                if asked
                    .origins
                    .iter()
                    .any(|origin| [PROXY_PORT, MONITOR_PORT].contains(&origin.port)) =>
            {
                return Err("it names the gateway's own port, and on real sockets every address is the gateway's".to_owned());
            }
            EventKind::Asked(_) => asked_at = event.at,
            // A large transfer is slow only in simulation.
            EventKind::Got(got)
                if got.responses.iter().all(|response| response.body.is_kept_whole()) =>
            {
                waited += event.at - asked_at
            }
            _ => {}
        }
    }
    let resolver = TABLE.resolver().ip();
    let resolver_is_out =
        script.outages.down.contains(&resolver) || script.outages.silent.contains(&resolver);
    if waited > MAX_WAIT || resolver_is_out {
        Err("it needs a long wait".to_owned())
    } else {
        Ok(())
    }
}

fn fits_features(it: CaseRef<'_>, profile: &Profile) -> Result<(), String> {
    let Script { policy, steps, hosts, upstream, .. } = &it.case.script;
    let has_wildcards = policy.allow.iter().flatten().chain(&policy.deny).any(|rule| rule.wildcard);
    let is_about_log =
        !it.scenario.covers.is_empty() && it.scenario.covers.iter().all(|id| id.starts_with("AUD"));
    let only_reads_log = |step: &Step| {
        step.expect
            .as_ref()
            .is_some_and(|expect| expect.checks().all(|check| matches!(check, Check::Audit(_))))
    };
    let others = [
        ("wildcards", has_wildcards),
        ("raw", policy.allow.iter().flatten().any(|rule| rule.raw)),
        ("hosts", !hosts.is_empty()),
        ("upstream", upstream.is_some()),
        ("control", steps.iter().any(|step| matches!(step.kind, StepKind::Operation(_)))),
        ("audit", is_about_log || steps.iter().any(only_reads_log)),
    ];
    let mut needed = policy
        .keys()
        .chain(others.into_iter().filter_map(|(feature, is_needed)| is_needed.then_some(feature)));
    needed
        .find(|feature| !profile.features.contains(feature))
        .map_or(Ok(()), |feature| Err(format!("it needs the feature `{feature}`")))
}

/// Whether nothing that a subject could remember of it has a name that another case has too.
fn has_only_shared_names(script: &Script) -> bool {
    let is_shared = |name: &String| name.rsplit('.').next() == Some(SHARED_SUFFIX);
    let mut rules = script.policy.allow.iter().flatten().chain(&script.policy.deny);
    script.dns.keys().all(is_shared)
        && script.sites.names().all(is_shared)
        && rules.all(|rule| matches!(&rule.host, Hostname::Name(name) if is_shared(name)))
}

/// Keeps the letter case of the first two letters, which the suffix shares with the word.
fn with_suffix(text: &str, suffix: &str) -> String {
    let mut changed = text.to_owned();
    for (at, word) in text.to_ascii_lowercase().match_indices(SHARED_SUFFIX) {
        changed.replace_range(at + 2..at + word.len(), &suffix[2..]);
    }
    changed
}

/// With `example` for each case's suffix, which changes whenever a case is added before it.
pub(crate) fn without_suffixes(text: &str) -> String {
    let mut plain = text.to_owned();
    for (at, _) in text.to_ascii_lowercase().match_indices(".ex") {
        let digits = at + ".ex".len()..at + 1 + SHARED_SUFFIX.len();
        if text.get(digits.clone()).is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_digit())) {
            plain.replace_range(digits, &SHARED_SUFFIX[2..]);
        }
    }
    plain
}

/// In any spelling.
fn addresses_in(text: &str) -> impl Iterator<Item = IpAddr> {
    let as_v6 = text
        .split(|c: char| !c.is_ascii_hexdigit() && !":.".contains(c))
        .filter_map(|word| word.parse::<IpAddr>().ok());
    let as_host = Hostname::all_in(text)
        .filter_map(|host| if let Hostname::Address(ip) = host { Some(ip) } else { None });
    as_v6.chain(as_host)
}

/// Wrapped in IPv6 or not.
fn is_metadata(&ip: &IpAddr) -> bool {
    let inside = |shift: u32| match ip {
        IpAddr::V6(ip) => Ipv4Addr::from_bits((ip.to_bits() >> shift) as u32).into(),
        IpAddr::V4(_) => ip,
    };
    [ip, inside(0), inside(80)].iter().any(|ip| TABLE.metadata().contains(ip))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffix_keeps_length_and_likeness() {
        assert_eq!(
            with_suffix("http://Shop.EXAMPLE.evil.example./é", "ex00042"),
            "http://Shop.EX00042.evil.ex00042./é"
        );
    }

    #[test]
    fn metadata_address_is_found_however_it_is_written() {
        let holds_metadata_address = |text: &str| addresses_in(text).any(|ip| is_metadata(&ip));
        for text in [
            "168.63.129.16",
            "http://0xa9.254.43518/",
            "[fd00:ec2::254]:80",
            "64:ff9b::a9fe:a9fe",
            "2002:a9fe:a9fe::",
            "<img src=//2852039166>",
        ] {
            assert!(holds_metadata_address(text), "{text}");
        }
        assert!(!holds_metadata_address(&format!(
            "http://{METADATA_STAND_IN}/ [fd00::1] metadata.google.internal"
        )));
    }
}
