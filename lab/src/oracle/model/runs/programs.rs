//! What each daemon, auth key and command is given (TUN-1 to TUN-4, CAP-5).

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::conditions::MOMENT;
use super::processes::Process;
use super::run::Run;
use super::store::{text, via};
use super::timeline::{Window, done_by, seconds};
use super::{Findings, History, Verdict, require, require_equal};
use crate::scenario::{DaemonFault, RunWorld};
use crate::trace::{EventKind, RunEvent, field};
use crate::world::runs::gateway_environment;

const PROXY_VARIABLES: [&str; 6] =
    ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
/// The lookup of the exit, the daemon's health report, and a save before the daemon is stopped.
const AFTER_THE_LIMIT: Duration = Duration::from_millis(3700);

pub(super) fn check(history: &History<'_>, runs: &[Run<'_>], findings: &mut Findings) {
    let daemons = Vec::from_iter(history.processes.iter().filter(|process| process.is_daemon()));
    for (index, daemon) in daemons.iter().enumerate() {
        let verdict = check_invocation(daemon)
            .and(check_preferences(daemon))
            .and(check_trust(daemon, history))
            .and(check_program(daemon, history))
            .and(daemons[..index].iter().try_for_each(|earlier| check_apart(daemon, earlier)))
            .and(check_lifetime(daemon, runs, history));
        findings
            .require(daemon.step, verdict.map_err(|why| format!("for {}, {why}", daemon.program)));
    }
    let mut logins = BTreeSet::new();
    for run in runs.iter().filter(|run| run.request.status() == Some(201)) {
        let verdict = check_tunnel(run, history)
            .and(check_command(run))
            .and(check_chromium(run, history))
            .and(check_broker(run, history));
        findings
            .require(run.request.step, verdict.map_err(|why| format!("for {}, {why}", run.name())));
        let url = url::Url::parse(text(&run.told["proxy_url"])).ok();
        if url.is_some_and(|url| !logins.insert(url.password().unwrap_or_default().to_owned())) {
            findings
                .add(run.request.step, format!("{} got the secret of an earlier run", run.name()));
        }
    }
    for event in &history.events {
        if let EventKind::Run(_, RunEvent::Noted { subject: "key", fields }) = &event.kind {
            let terms =
                ["reusable", "ephemeral", "preauthorized", "seconds"].map(|it| field(fields, it));
            let what =
                "whether an auth key is reusable, ephemeral and preauthorised, and its seconds,";
            let wanted = json!(["false", "true", "true", "300"]);
            findings.require(event.step, require_equal(what, &json!(terms), &wanted));
        }
    }
}

fn check_invocation(daemon: &Process<'_>) -> Verdict {
    let folder = daemon.flag("--statedir=").unwrap_or_default();
    let is_inside = |path: &str| {
        folder.starts_with("/tmp/")
            && path
                .strip_prefix(folder)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let mut needed = BTreeSet::from([
        "--tun",
        "--no-logs-no-support",
        "--state",
        "--statedir",
        "--socket",
        "--port",
    ]);
    for word in &daemon.command[1..] {
        let (flag, value) = word.split_once('=').unwrap_or((word, ""));
        let is_right = match flag {
            "--tun" => value == "userspace-networking",
            "--no-logs-no-support" => value.is_empty(),
            "--state" => value == "mem:" || is_inside(value),
            "--statedir" | "--socket" => is_inside(value),
            // Nodes that run at once cannot share a port, and a device keeps one of its own.
            "--port" => value
                .parse::<u16>()
                .is_ok_and(|port| (port > 0) == daemon.has_state_file() && port != 41641),
            _ => false,
        };
        require(is_right, || format!("the argument {word} is wrong"))?;
        needed.remove(flag);
    }
    require(needed.is_empty(), || format!("these arguments are missing: {needed:?}"))?;
    let found = BTreeMap::from_iter(daemon.environment.iter().cloned());
    let wanted = json!({ "HOME": folder, "TS_LOGS_DIR": folder, "TS_DEBUG_DNS_FORWARD_USE_ROUTES": "false" });
    require_equal("the environment", &json!(found), &wanted)
}

fn check_preferences(daemon: &Process<'_>) -> Verdict {
    let wanted = [
        ("RouteAll", false),
        ("ExitNodeAllowLANAccess", false),
        ("ShieldsUp", true),
        ("CorpDNS", false),
        ("WantRunning", true),
    ];
    // A logout clears them.
    let Some(preferences) = daemon.preferences.first() else { return Ok(()) };
    for (name, value) in wanted {
        require_equal(name, &preferences[name], &value.into())?;
    }
    let names = preferences.as_object().into_iter().flat_map(|all| all.keys());
    for name in names.filter(|name| !["ControlURL", "Hostname"].contains(&name.as_str())) {
        require(wanted.iter().any(|(known, _)| known == name), || {
            format!("{name} is set at first")
        })?;
    }
    // Later, only the exit node is chosen, and that may come just after a logout.
    for later in daemon.preferences[1..].iter().filter(|it| it["ControlURL"].is_string()) {
        let mut chosen = (*preferences).clone();
        chosen["ExitNodeID"] = later["ExitNodeID"].clone();
        require_equal("the preferences", *later, &chosen)?;
    }
    Ok(())
}

/// A signed-in device stops without logging out, and a daemon that is too old is given nothing.
fn check_trust(daemon: &Process<'_>, history: &History<'_>) -> Verdict {
    require(!daemon.has_state_file() || daemon.logout_asked.is_none(), || {
        "a signed-in device was logged out".to_owned()
    })?;
    let start = Window::around(daemon.span.from, Duration::from_nanos(1));
    let is_old = history.conditions.daemon.stayed(start, DaemonFault::TooOld);
    require(!is_old || daemon.preferences.is_empty(), || {
        "a version that is too old was told to join".to_owned()
    })
}

/// A reload applies to the next start.
fn check_program(daemon: &Process<'_>, history: &History<'_>) -> Verdict {
    let started = daemon.span.from;
    let open = history
        .requests
        .iter()
        .filter(|it| it.gateway == daemon.gateway && it.window.contains(started));
    let asked = open.map(|request| request.window.from).min().unwrap_or_default();
    // A gateway that is stalled reads new settings late.
    let is_stalled =
        history.machine(daemon.gateway).is_stalled(Window::new(Duration::ZERO, started));
    let window = Window::new(if is_stalled { Duration::ZERO } else { asked }, started + MOMENT);
    let wanted = Vec::from_iter(
        history.conditions.policy.during(window).map(|policy| RunWorld::daemon_program(policy)),
    );
    require(wanted.contains(&daemon.command[0]), || {
        format!("the program should be {}, and is {}", wanted.join(" or "), daemon.command[0])
    })
}

/// Each has its own folder, and each device its own name and port.
fn check_apart(daemon: &Process<'_>, earlier: &Process<'_>) -> Verdict {
    let has_same = |flag| daemon.flag(flag) == earlier.flag(flag);
    require(daemon.gateway != earlier.gateway || !has_same("--statedir="), || {
        format!("the folder is that of {}", earlier.program)
    })?;
    let device = |process: &Process<'_>| process.keys.first().map(|&(_, device, _)| device);
    let Some((own, other)) = daemon.preferences.first().zip(earlier.preferences.first()) else {
        return Ok(());
    };
    let has_same_name = own["Hostname"] == other["Hostname"];
    if device(daemon).is_some() && device(daemon) == device(earlier) {
        return require(has_same_name && has_same("--port="), || {
            format!(
                "the name or the port is not the one that its device had in {}",
                earlier.program
            )
        });
    }
    let is_beside = daemon.span.overlaps(earlier.span) && !daemon.has_state_file();
    require(!is_beside || !has_same_name, || {
        format!("the node's name is that of {}", earlier.program)
    })
}

/// A daemon that no run starts with is given up once the limit for the start has passed.
fn check_lifetime(daemon: &Process<'_>, runs: &[Run<'_>], history: &History<'_>) -> Verdict {
    let machine = history.machine(daemon.gateway);
    let may_sign_in = history.requests.iter().any(|request| {
        request.gateway == daemon.gateway
            && request.path.last() == Some(&"sign-in")
            && request.window.contains(daemon.span.from)
    });
    if may_sign_in || history.has_hit_tunnel(daemon.gateway, daemon.span) {
        return Ok(());
    }
    let run = runs.iter().find(|run| run.daemon.is_some_and(|own| std::ptr::eq(own, daemon)));
    let settled =
        run.and_then(|run| run.started).or(daemon.told_to_end()).unwrap_or(daemon.span.until);
    let lookup = history.world.locate_url().map_or(Duration::from_secs(3), |_| Duration::ZERO);
    let deadline =
        done_by(daemon.span.from, history.world.start + AFTER_THE_LIMIT - lookup, &machine.stalls);
    let is_held_up = machine.has_store_trouble(Window::new(daemon.span.from, deadline))
        || history.store.damage("", Window::new(daemon.span.from, deadline)).ever();
    require(settled <= deadline || is_held_up, || {
        format!("the attempt went on for {}", seconds(settled - daemon.span.from))
    })
}

/// The run's daemon is one for its route.
fn check_tunnel(run: &Run<'_>, history: &History<'_>) -> Verdict {
    let mut verdict = Ok(());
    for route in run.routes_used(history) {
        verdict = is_tunnel_of(route, run, history);
        if verdict.is_ok() {
            break;
        }
    }
    verdict
}

fn is_tunnel_of(route: &Value, run: &Run<'_>, history: &History<'_>) -> Verdict {
    let (kind, terms) = via(route);
    let Some(daemon) = run.daemon else {
        return require(kind == "proxy", || "no daemon was given an exit node".to_owned());
    };
    require(daemon.has_state_file() == (kind == "sign_in"), || {
        format!("the daemon has --state={}", daemon.flag("--state=").unwrap_or_default())
    })?;
    let first = daemon.preferences.first().copied().unwrap_or(&Value::Null);
    require_equal("the control server", &first["ControlURL"], &terms["login_server"])?;
    let chosen = daemon.preferences.last().map_or("", |last| text(&last["ExitNodeID"]));
    let meant = history.exit_nodes_called(text(&terms["exit_node"]), run.request.window);
    let is_meant = meant.into_iter().any(|node| history.world.exit_nodes[node].id == chosen);
    require(is_meant, || format!("the exit node {} was taken for {chosen}", terms["exit_node"]))
}

fn check_command(run: &Run<'_>) -> Verdict {
    let Some(command) = run.command else { return Ok(()) };
    let mut wanted = BTreeMap::from_iter(gateway_environment());
    wanted.retain(|name, _| {
        !name.eq_ignore_ascii_case("no_proxy") && !name.starts_with("EGRESS_GATEWAY_")
    });
    let mut set = |name: &str, value: Option<&str>| {
        wanted.extend(value.map(|value| (name.to_owned(), value.to_owned())));
    };
    let told = run.told;
    let found = BTreeMap::from_iter(command.environment.iter().cloned());
    set("EGRESS_RUN", Some(run.id));
    set("TZ", told["locale"]["time_zone"].as_str());
    set("LANGUAGE", told["locale"]["language"].as_str().map(|it| it.replace('-', "_")).as_deref());
    set("EGRESS_BROKER", told["broker"]["socket"].as_str());
    set("EGRESS_BROKER_TOKEN", told["broker"]["token"].as_str());
    set("EGRESS_READER_TOKEN", told["broker"]["reader_token"].as_str());
    // An agent is given the proxy without a login.
    let without_login = format!("http://0.0.0.0:{}", crate::addresses::PROXY_PORT);
    let given = found.get("https_proxy").filter(|url| !url.contains('@')).unwrap_or(&without_login);
    for name in PROXY_VARIABLES {
        set(name, told["proxy_url"].as_str().or(Some(given)));
    }
    require(found.len() == command.environment.len(), || {
        "the command has a variable twice".to_owned()
    })?;
    for name in wanted.keys().chain(found.keys()) {
        let what = format!("the command's {name}");
        require_equal(&what, &json!(found.get(name)), &json!(wanted.get(name)))?;
    }
    Ok(())
}

/// It has the exit's locale, and nothing of the gateway's own environment but the path.
fn check_chromium(run: &Run<'_>, history: &History<'_>) -> Verdict {
    let Some(chromium) = run.chromium else { return Ok(()) };
    require(chromium.command.starts_with(&history.world.chromium), || {
        format!("Chromium's command does not begin with {:?}", history.world.chromium)
    })?;
    let locale = &run.told["locale"];
    let language = locale["language"].as_str();
    let variable = |name| json!(field(chromium.environment, name));
    require_equal("Chromium's TZ", &variable("TZ"), &locale["time_zone"])?;
    require_equal(
        "Chromium's LANGUAGE",
        &variable("LANGUAGE"),
        &json!(language.map(|it| it.replace('-', "_"))),
    )?;
    require_equal(
        "Chromium's language",
        &json!(chromium.flag("--accept-lang=")),
        &json!(language),
    )?;
    let mut inherited = gateway_environment().into_iter().filter(|(name, _)| name != "PATH");
    match inherited.find(|variable| chromium.environment.contains(variable)) {
        Some((name, _)) => Err(format!("Chromium has the gateway's {name}")),
        None => Ok(()),
    }
}

/// Only a socket in the operator's folder is open to other users.
fn check_broker(run: &Run<'_>, history: &History<'_>) -> Verdict {
    let Some(socket) = run.told["broker"]["socket"].as_str() else { return Ok(()) };
    let shared = history.world.broker_folder.as_deref();
    let folder = format!("{}/", shared.unwrap_or("/tmp"));
    require(socket.starts_with(&folder), || {
        format!("the broker's socket {socket} is not in {folder}")
    })?;
    let is_open = history.events_in(run.request.window).iter().any(|event| match &event.kind {
        EventKind::Run(_, RunEvent::Noted { subject: "open socket", fields }) => {
            field(fields, "path").as_deref() == Some(socket)
        }
        _ => false,
    });
    require_equal("whether other users can reach the broker", &is_open, &shared.is_some())
}
