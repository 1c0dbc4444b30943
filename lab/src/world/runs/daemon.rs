//! A stand-in for `tailscaled`: its flags, its state file, its logins and its status.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use egress_gateway::host::{Host, Invocation, Listener, Signals};
use futures_util::FutureExt;
use serde_json::{Map, Value, json};

use super::status::{ExitNodeStatus, OwnNode, Peer, Status};
use super::tailnet::{Keys, Standing};
use super::{World, local_api, noted, variable};
use crate::addresses::TABLE;
use crate::net::sim::Process;
use crate::scenario::{DaemonFault, ExitCondition, TailnetFault};
use crate::trace::{Part, Program, RunEvent};

pub(super) const PEER_API_PORT: u16 = 41_234;
/// The host name of the peer that is no exit node.
pub(crate) const PEER_NAME: &str = "nas";
/// Of a daemon that crashes at its start.
pub(crate) const STDERR_TAIL: &str = "panic: the state is not readable";

const SLOW_CONTROL: Duration = Duration::from_secs(3);
const SLOW_CHOICE: Duration = Duration::from_millis(50);
const SLOW_PEERS: Duration = Duration::from_millis(500);
/// How long an ephemeral node tries to log out after SIGTERM.
const LAST_LOGOUT: Duration = Duration::from_secs(5);
/// How long a daemon outlives the script around it.
const AFTER_SCRIPT: Duration = Duration::from_secs(1);

pub(super) const STUCK_FOR: Duration = Duration::from_secs(300);
const MACHINE_KEY: &str = "privkey:5d1e77c0a9";
/// It stands before the cause in a report.
const OTHER_WARNING: &str = "No relay is near.";
const NEEDS_LOGS: &str = "The local log is misconfigured: tailnet requires logging to be enabled.";
const LOCKED_OUT: &str =
    "this node is locked out; it will not have connectivity until it is signed.";

/// Daemons take turns, so that a comparison of versions meets each side of its boundary.
const VERSIONS: &[&str] = &["1.102.5", "1.98.0-t0a1b2c3", "2.0.1"];
const OLD_VERSIONS: &[&str] = &["1.96.5", "1.97.99", "0.99.0", "1.9.99", "unknown"];
const FLOW_LOGS: &str = "https://tailscale.com/cap/data-plane-audit-logs";

pub(super) struct Daemon {
    pub(super) number: u32,
    pub(super) process: Process,
    pub(super) is_old: bool,
    /// Whether it takes a lost exit node's routes for routes of this machine.
    pub(super) dials_past_lost_exit: bool,
    state_file: Option<PathBuf>,
    is_listening: OnceLock<()>,
    node: Mutex<Node>,
}

#[derive(Default)]
pub(super) struct Node {
    keys: Option<Keys>,
    has_joined: bool,
    /// When its status begins to list its peers.
    knows_peers_at: Duration,
    shows_exit_at: Duration,
    /// Counts starts, so that a login from before the last one comes to nothing.
    epoch: u32,
    auth_key: String,
    auth_url: String,
    login_error: Option<String>,
    /// It stands before the login's error in the health report.
    warning: Option<String>,
    pub(super) preferences: Map<String, Value>,
}

impl Daemon {
    pub(super) fn start(
        world: Arc<World>,
        parent: &Process,
        invocation: &Invocation,
    ) -> io::Result<Process> {
        let fault = world.state().daemon_fault;
        if matches!(fault, DaemonFault::Missing | DaemonFault::TooOld | DaemonFault::IgnoresSetting)
        {
            parent.note_fault(Part::Daemon);
        }
        if fault == DaemonFault::Missing {
            return Err(io::ErrorKind::NotFound.into());
        }
        let flag = |name: &str| invocation.command.iter().find_map(|word| word.strip_prefix(name));
        let socket = flag("--socket=").unwrap_or_default();
        let state = flag("--state=");
        let environment = Vec::from_iter(
            invocation.environment.iter().map(|(name, value)| format!("{name}={value}")),
        );
        parent.note(RunEvent::Exposed {
            place: "a daemon's environment",
            text: environment.join(" "),
        });
        let has_listener =
            flag("--outbound-http-proxy-listen").or(flag("--socks5-server")).is_some();
        let is_private = [Some(socket), flag("--statedir="), variable(invocation, "TS_LOGS_DIR")]
            .iter()
            .all(|path| path.is_some_and(|path| parent.machine().is_private(Path::new(path))));
        let values = [
            ("userspace", flag("--tun=") == Some("userspace-networking")),
            ("uploads_logs", flag("--no-logs-no-support").is_none()),
            ("listens", has_listener),
            ("private_folder", is_private),
            ("state_in_memory", state == Some("mem:")),
        ];
        parent.note(noted("daemon", values.map(|(name, holds)| (name, Some(holds.to_string())))));

        parent.note(super::invoked(invocation));
        let number = world.state().daemons.len() as u32 + 1;
        let heeds_setting =
            variable(invocation, "TS_DEBUG_DNS_FORWARD_USE_ROUTES") == Some("false");
        Ok(parent.start_child(Program::Daemon(number), |process| {
            let daemon = Arc::new(Self {
                number,
                process,
                is_old: fault == DaemonFault::TooOld,
                dials_past_lost_exit: !heeds_setting || fault == DaemonFault::IgnoresSetting,
                state_file: state.filter(|&state| state != "mem:").map(PathBuf::from),
                is_listening: OnceLock::new(),
                node: Mutex::default(),
            });

            world.state().daemons.push(Arc::clone(&daemon));
            daemon.live(world, socket.into())
        }))
    }

    async fn live(self: Arc<Self>, world: Arc<World>, socket: PathBuf) -> u8 {
        let mut process = self.process.clone();
        self.restore(&world);
        process.sleep(world.plan.round_trip / 4).await;
        let Ok(listener) = process.listen_locally(&socket) else { return 1 };
        self.is_listening.get_or_init(|| ());
        let fault = world.state().daemon_fault;
        self.behave(fault, &world);
        if fault == DaemonFault::CrashesAtStart {
            process.note_fault(Part::Daemon);
            process.set_stderr_tail(STDERR_TAIL);
            return 2;
        }
        let daemon = Arc::clone(&self);
        let shared = Arc::clone(&world);
        process.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                daemon.process.spawn(
                    local_api::serve(Arc::clone(&daemon), Arc::clone(&shared), stream).map(drop),
                );
            }
        });
        loop {
            process.next().await;
            let fault = world.state().daemon_fault;
            if matches!(
                fault,
                DaemonFault::IgnoresSigterm
                    | DaemonFault::Stuck
                    | DaemonFault::RenewsKeysOnStop
                    | DaemonFault::OutlivesScript
            ) {
                process.note_fault(Part::Daemon);
            }
            match fault {
                DaemonFault::IgnoresSigterm | DaemonFault::Stuck => continue,
                DaemonFault::RenewsKeysOnStop => self.renew_keys(&world),
                DaemonFault::OutlivesScript => {
                    process.end_script();
                    process.sleep(AFTER_SCRIPT).await;
                }
                _ if self.state_file.is_none() => {
                    process.within(LAST_LOGOUT, self.log_out(&world)).await.unwrap_or_default()
                }
                _ => {}
            }
            return 0;
        }
    }

    /// Takes up a fault that acts on a running daemon.
    pub(super) fn behave(&self, fault: DaemonFault, world: &World) {
        // Before it has a socket, a gateway that has lost its guard has no way to see it.
        let is_stuck = fault == DaemonFault::Stuck && self.is_listening.get().is_some();
        self.process.delay_kills(if is_stuck { STUCK_FOR } else { Duration::ZERO });
        match fault {
            DaemonFault::Crashes => self.process.kill(),
            DaemonFault::Hangs => {
                self.process.note(RunEvent::Hung(self.number));
                self.process.freeze();
            }
            DaemonFault::LogsOut => self.forget_keys(world),
            DaemonFault::ChangesExit => self.change_exit(world),
            DaemonFault::RenewsKeys => self.renew_keys(world),
            _ => {}
        }
    }

    /// A daemon with saved keys joins by itself, with its saved preferences.
    fn restore(self: &Arc<Self>, world: &Arc<World>) {
        let saved = self.state_file.as_ref().and_then(|path| self.process.read_file(path).ok());
        let saved: Value =
            saved.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        self.node().preferences = saved["preferences"].as_object().cloned().unwrap_or_default();
        if let Ok(keys) = serde_json::from_value(saved["keys"].clone()) {
            self.hold(keys);
            self.log_in(world);
        }
    }

    /// `POST start`: it does not log in a node that has no key.
    pub(super) fn restart(self: &Arc<Self>, world: &Arc<World>, options: &Value) {
        let has_keys = {
            let node = &mut *self.node();
            node.auth_key = options["AuthKey"].as_str().unwrap_or_default().to_owned();
            node.preferences = options["UpdatePrefs"]
                .as_object()
                .cloned()
                .unwrap_or(std::mem::take(&mut node.preferences));
            node.epoch += 1;
            node.has_joined = false;
            node.auth_url = String::new();
            node.keys.is_some()
        };
        self.save();
        self.note_preferences();
        let set = |name| self.node().preferences.get(name) == Some(&json!(true));
        let values = [
            ("accepts_routes", set("RouteAll")),
            ("lan_access", set("ExitNodeAllowLANAccess")),
            ("accepts_connections", !set("ShieldsUp")),
        ];
        self.process
            .note(noted("daemon", values.map(|(name, holds)| (name, Some(holds.to_string())))));
        if has_keys {
            self.log_in(world);
        }
    }

    pub(super) fn note_preferences(&self) {
        let preferences = self.node().preferences.clone().into();
        self.process.note(RunEvent::Configured { daemon: self.number, preferences });
    }

    pub(super) fn log_in(self: &Arc<Self>, world: &Arc<World>) {
        let daemon = Arc::clone(self);
        let world = Arc::clone(world);
        let epoch = self.node().epoch;
        self.process.spawn(async move {
            daemon.reach_control(&world).await;
            if daemon.node().epoch == epoch && daemon.register(&world).await.is_none() {
                let node = &mut *daemon.node();
                node.login_error = Some(format!("invalid key: {} is not valid", node.auth_key));
                if !node.auth_key.starts_with(super::key_api::KEY_PREFIX) {
                    daemon.process.note(RunEvent::Secret(MACHINE_KEY.to_owned()));
                    node.warning = Some(format!("key=\"{MACHINE_KEY}\"\tis not registered"));
                }
            }
        });
    }

    async fn register(&self, world: &World) -> Option<()> {
        let (held, auth_key) = {
            let node = self.node();
            (node.keys, node.auth_key.clone())
        };
        let standing = held.map(|keys| world.state().tailnet.standing(keys));
        if standing.is_some_and(|standing| standing != Standing::Good) {
            self.process.note_fault(Part::Devices);
        }
        let keys = match held.zip(standing) {
            Some((keys, Standing::Good)) => keys,
            _ if !auth_key.is_empty() => {
                if world.state().tailnet.fault == TailnetFault::RejectsKeys {
                    self.process.note_fault(Part::Tailnet);
                }
                world.state().tailnet.register_with_key(&auth_key, self.process.now())?
            }
            stale => {
                self.node().auth_url = format!("https://login.tailscale.com/a/{}", self.number);
                self.process.sleep(world.plan.time_to_approve).await;
                // A person approves only what a sign-in shows them.
                if !self.process.machine().is_signing_in() {
                    return Some(());
                }
                if world.state().tailnet.fault == TailnetFault::NobodyApproves {
                    self.process.note_fault(Part::Tailnet);
                    return Some(());
                }
                let tailnet = &mut world.state().tailnet;
                match stale {
                    Some((keys, Standing::Expired)) => tailnet.renew(keys),
                    _ => tailnet.register(false),
                }
            }
        };
        self.hold(keys);
        let node = &mut *self.node();
        node.has_joined = true;
        node.auth_url = String::new();
        node.login_error = None;
        let is_slow = world.state().tailnet.fault == TailnetFault::ControlSlow;
        node.knows_peers_at =
            self.process.now() + if is_slow { SLOW_PEERS } else { Duration::ZERO };
        let is_ephemeral = world.state().tailnet.is_ephemeral(keys);
        self.process.note(RunEvent::Joined { daemon: self.number, is_ephemeral });
        Some(())
    }

    async fn reach_control(&self, world: &World) {
        loop {
            let fault = world.state().tailnet.fault;
            let is_slow = fault == TailnetFault::ControlSlow;
            if is_slow || fault == TailnetFault::ControlDown {
                self.process.note_fault(Part::Tailnet);
            }
            self.process.sleep(if is_slow { SLOW_CONTROL } else { world.plan.round_trip }).await;
            if fault != TailnetFault::ControlDown {
                return;
            }
            self.node().login_error = Some("fetch control key: connection refused".to_owned());
            self.process.sleep(Duration::from_secs(1)).await;
        }
    }

    pub(super) async fn log_out(&self, world: &World) {
        if self.node().keys.is_some() {
            self.reach_control(world).await;
        }
        self.forget_keys(world);
    }

    fn forget_keys(&self, world: &World) {
        let held = {
            let node = &mut *self.node();
            std::mem::replace(node, Node { epoch: node.epoch + 1, ..Node::default() }).keys
        };
        held.inspect(|&keys| world.state().tailnet.remove(keys));
        self.save();
    }

    /// As someone with access to its socket could.
    fn change_exit(&self, world: &World) {
        let Some(chosen) = self.chosen_exit() else { return };
        let other = world.plan.exit_nodes.iter().find(|node| node.id != chosen);
        let id = other.map(|node| node.id.as_str()).unwrap_or_default();
        self.node().preferences.insert("ExitNodeID".to_owned(), id.into());
        self.save();
    }

    /// Behind a slow control server, the choice takes a while to show.
    pub(super) fn choose_exit(&self, id: &Value, world: &World) {
        let is_slow = world.state().tailnet.fault == TailnetFault::ControlSlow;
        let node = &mut *self.node();
        node.preferences.insert("ExitNodeID".to_owned(), id.clone());
        node.shows_exit_at =
            self.process.now() + if is_slow { SLOW_CHOICE } else { Duration::ZERO };
    }

    fn renew_keys(&self, world: &World) {
        let Some(keys) = self.node().keys else { return };
        let renewed = world.state().tailnet.renew(keys);
        self.hold(renewed);
        self.process.note(RunEvent::KeysRenewed(self.number));
    }

    fn hold(&self, keys: Keys) {
        self.node().keys = Some(keys);
        self.process.note(RunEvent::Secret(private_key(keys)));
        self.process.note(RunEvent::HoldsKeys {
            daemon: self.number,
            device: keys.device,
            generation: keys.generation,
        });
        self.save();
    }

    pub(super) fn save(&self) {
        let node = self.node();
        let state = json!({ "keys": node.keys, "private": node.keys.map(private_key), "preferences": node.preferences });
        // Its folder may have been removed under it.
        let _ = self
            .state_file
            .as_ref()
            .map(|path| self.process.machine().write_in_folder(path, state.to_string()));
    }

    /// `None` before it has joined, and after a logout.
    pub(super) fn standing(&self, world: &World) -> Option<Standing> {
        let node = self.node();
        if !node.has_joined {
            return None;
        }
        let standing = world.state().tailnet.standing(node.keys?);
        if standing != Standing::Good {
            self.process.note_fault(Part::Devices);
        }
        Some(standing)
    }

    /// The id that it was given, whether or not any node has it.
    pub(super) fn chosen_exit(&self) -> Option<String> {
        self.node()
            .preferences
            .get("ExitNodeID")?
            .as_str()
            .filter(|id| !id.is_empty())
            .map(str::to_owned)
    }

    /// As JSON.
    pub(super) fn status(&self, world: &World) -> Vec<u8> {
        let standing = self.standing(world);
        let chosen = self.chosen_exit();
        let refusal = standing.and_then(|_| self.refusal_by_tailnet(world));
        let knows_peers = refusal.is_none() && self.process.now() >= self.node().knows_peers_at;
        let shows_exit = self.process.now() >= self.node().shows_exit_at;
        let selected = if shows_exit { chosen.as_deref() } else { None };
        let peers = standing.filter(|_| knows_peers).map(|_| self.peers(world, selected));
        let meets = |fault| standing.is_some() && world.state().tailnet.fault == fault;
        let has_flow_logs = meets(TailnetFault::HasFlowLogs);
        let awaits_approval = meets(TailnetFault::WantsApproval);
        if has_flow_logs || awaits_approval {
            self.process.note_fault(Part::Tailnet);
        }
        let node = self.node();
        let login_error = node
            .login_error
            .iter()
            .map(|error| format!("You are logged out. The last login error was: {error}"));
        let warnings =
            node.warning.iter().cloned().chain(refusal.map(|_| OTHER_WARNING.to_owned()));
        let health = Vec::from_iter(warnings.chain(login_error).chain(refusal.map(str::to_owned)));
        let versions = if self.is_old { OLD_VERSIONS } else { VERSIONS };
        let capabilities = if has_flow_logs { json!({ FLOW_LOGS: null }) } else { Value::Null };
        let backend = match standing {
            _ if awaits_approval => "NeedsMachineAuth",
            _ if refusal == Some(NEEDS_LOGS) => "Stopped",
            // A removed device does not learn of it.
            Some(Standing::Good | Standing::Removed) => "Running",
            None if node.keys.is_some() && node.auth_url.is_empty() => "NoState",
            _ => "NeedsLogin",
        };
        let status = Status {
            version: versions[(self.number as usize - 1) % versions.len()],
            own: OwnNode { capabilities },
            backend_state: backend,
            have_node_key: node.keys.is_some(),
            auth_url: &node.auth_url,
            health,
            // As stale as the real one.
            exit_node_status: chosen.map(|id| ExitNodeStatus { id, online: true }),
            peer: peers,
        };
        serde_json::to_vec(&status).expect("a status can be JSON")
    }

    /// A setting of the tailnet that keeps a node which has joined from its peers.
    fn refusal_by_tailnet(&self, world: &World) -> Option<&'static str> {
        let refusal = match world.state().tailnet.fault {
            TailnetFault::NeedsFlowLogs => NEEDS_LOGS,
            TailnetFault::Locked => LOCKED_OUT,
            _ => return None,
        };
        self.process.note_fault(Part::Tailnet);
        Some(refusal)
    }

    fn peers<'a>(&self, world: &'a World, chosen: Option<&str>) -> BTreeMap<String, Peer<'a>> {
        let tailnet = &world.state().tailnet;
        for (index, node) in world.plan.exit_nodes.iter().enumerate() {
            let matters = chosen.is_none_or(|id| id == node.id);
            if matters && tailnet.shows_fault(index, self.process.now()) {
                self.process.note_fault(Part::ExitNode(index));
            }
        }
        let exits = world
            .plan
            .exit_nodes
            .iter()
            .enumerate()
            .filter(|&(index, _)| tailnet.exit(index) != ExitCondition::Deleted);
        let described = exits.map(|(index, node)| {
            // A peer says this of itself, and the second one names an address that is not its own.
            let mut addresses = vec![node.address];
            if index == 1 {
                addresses.splice(..0, TABLE.role("peer"));
            }
            let peer_api =
                Vec::from_iter(addresses.iter().map(|ip| format!("http://{ip}:{PEER_API_PORT}")));
            let peer = Peer {
                id: &node.id,
                host_name: &node.host_name,
                dns_name: format!("{}.", node.dns_name()),
                addresses: vec![node.address, node.ipv6_address],
                peer_api,
                online: tailnet.shows_online(index, self.process.now()),
                expired: tailnet.exit(index) == ExitCondition::KeyExpired,
                exit_node: chosen == Some(&node.id),
                exit_node_option: tailnet.exit(index) != ExitCondition::Unapproved,
            };
            (format!("nodekey:{index}"), peer)
        });
        let other = Peer {
            id: "nasCNTRL",
            host_name: PEER_NAME,
            addresses: Vec::from_iter(TABLE.role("peer")),
            online: true,
            ..Peer::default()
        };
        described.chain([("nodekey:nas".to_owned(), other)]).collect()
    }

    pub(super) fn node(&self) -> MutexGuard<'_, Node> {
        self.node.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn private_key(Keys { device, generation }: Keys) -> String {
    format!("privkey:{device:04}{generation:04}")
}
