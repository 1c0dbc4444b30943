//! What the gateway relies on in `tailscaled`, and where that fails open or hangs. The same checks
//! run against the stand-in and against the real daemon.
#![expect(clippy::disallowed_methods, reason = "half of it runs on a real machine")]

#[path = "../../../../tests/outside/sealed.rs"]
mod sealed;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Weak};
use std::time::Duration;

use egress_gateway::host::{Host, Invocation, Program, Stream};
use egress_gateway::os::Os;
use hickory_server::proto::op::{Message, MessageType, OpCode, Query};
use hickory_server::proto::rr::RecordType;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::World;
use super::tailnet::AuthKey;
use crate::net::Io;
use crate::net::sim::{Installed, Machine, Process, Simulation};
use crate::scenario::{Corpus, ExitCondition};
use crate::trace::{Actor, EventKind, Response, field};
use crate::world::response;

const FAULTS: [&str; 4] = ["offline", "delete", "expire", "unapprove"];
const FAIL_CLOSED: (&str, &str) = ("TS_DEBUG_DNS_FORWARD_USE_ROUTES", "false");
const PUBLIC: &str = "93.184.216.34";
const UPGRADE: &str = "Connection: upgrade\r\nUpgrade: ts-dial\r\n";

/// A tailnet with the exit node `mac-mini`, and the machine that daemons are started on.
trait Bench: Sync {
    type Host: Host;

    fn host(&self) -> &Self::Host;
    /// Returns its socket.
    fn start_daemon(&self, name: &str, environment: &[(&str, &str)]) -> PathBuf;
    fn auth_key(&self) -> String;
    fn break_exit_node(&self, how: &str);
    /// Whether a site has just been connected to from that machine itself.
    fn was_from_host(&self) -> bool;
}

struct Client<'a, B> {
    bench: &'a B,
    socket: PathBuf,
}

async fn contract(bench: &impl Bench, fault: &str) {
    let client =
        |name, environment| Client { bench, socket: bench.start_daemon(name, environment) };
    let stock = client("stock", &[]);
    let careful = client("careful", &[FAIL_CLOSED]);
    let mut exit = Value::Null;
    for daemon in [&stock, &careful] {
        daemon.until(|status| status["BackendState"] == "NeedsLogin").await;
        assert_eq!(daemon.dial(PUBLIC).await, "declined");
        daemon.log_in("tskey-auth-wrong").await;
        daemon
            .until(|status| {
                status["Health"].to_string().contains("The last login error was: invalid key")
            })
            .await;
        daemon.log_in(&bench.auth_key()).await;
        exit = exit_node(&daemon.until(|status| status["BackendState"] == "Running").await);
        assert_eq!(
            (&exit["Online"], &exit["ExitNodeOption"], &exit["ExitNode"]),
            (&json!(true), &json!(true), &json!(false))
        );
        assert_eq!(daemon.dial(PUBLIC).await, "declined");
    }
    for daemon in [&stock, &careful] {
        daemon.choose(&json!("unknown")).await;
    }
    assert_eq!([stock.dial(PUBLIC).await, careful.dial(PUBLIC).await], ["host", "declined"]);
    for daemon in [&stock, &careful] {
        daemon.choose(&exit["ID"]).await;
        assert_eq!(daemon.dial(PUBLIC).await, "tunnel");
    }
    is_no_address_policy_and_drops_half_close(&careful, &exit).await;

    bench.break_exit_node(fault);
    let shows_it = |status: &Value| match (fault, exit_node(status)) {
        ("offline", peer) => peer["Online"] == false,
        ("delete", peer) => peer.is_null(),
        ("expire", peer) => peer["Expired"] == true,
        (_, peer) => peer["ExitNodeOption"] == false,
    };
    for daemon in [&stock, &careful] {
        assert_eq!(
            daemon.until(shows_it).await["ExitNodeStatus"]["Online"],
            true,
            "it is no longer stale"
        );
    }
    let expected = if fault == "offline" { ["hang"; 2] } else { ["host", "declined"] };
    assert_eq!([stock.dial(PUBLIC).await, careful.dial(PUBLIC).await], expected);

    assert_eq!(careful.ask("POST logout", "", "").await.0.status, 204);
    assert_eq!(careful.dial(PUBLIC).await, "declined");
}

async fn is_no_address_policy_and_drops_half_close(daemon: &Client<'_, impl Bench>, exit: &Value) {
    let target = |host, port| format!("Dial-Host: {host}\r\nDial-Port: {port}\r\n");
    let shouted = format!("Connection: Upgrade\r\nUpgrade: ts-dial\r\n{}", target(PUBLIC, "80"));
    assert_eq!(daemon.ask("POST dial", &shouted, "").await.0.status, 400);
    assert_eq!(daemon.dial("192.168.1.1").await, "tunnel");
    assert_eq!(daemon.dial("router.example").await, "tunnel");
    assert_eq!(daemon.dial("10.9.9.9").await, "hang");

    let (_, mut io) =
        daemon.ask("POST dial", &format!("{UPGRADE}{}", target(PUBLIC, "80")), "").await;
    io.write_all(b"GET /bytes/50000000 HTTP/1.1\r\nHost: big.example\r\n\r\n").await.unwrap();
    io.shutdown().await.unwrap();
    let mut answer = Vec::new();
    let _ = io.read_to_end(&mut answer).await;
    assert!(answer.len() < 50_000_000);

    let (host, port) = exit["PeerAPIURL"][0]
        .as_str()
        .unwrap()
        .trim_start_matches("http://")
        .split_once(':')
        .unwrap();
    let (_, mut io) =
        daemon.ask("POST dial", &format!("{UPGRADE}{}", target(host, port)), "").await;
    let mut question = Message::new(7, MessageType::Query, OpCode::Query);
    let question = question
        .add_query(Query::query("router.example.".parse().unwrap(), RecordType::A))
        .to_vec()
        .unwrap();
    let head = format!(
        "POST /dns-query HTTP/1.1\r\nHost: {host}:{port}\r\nContent-Type: application/dns-message\r\nContent-Length: {}\r\n\r\n",
        question.len()
    );
    io.write_all(&[head.as_bytes(), &question].concat()).await.unwrap();
    let fields = response::lines_until_empty(&mut io)
        .await
        .ok()
        .and_then(|lines| response::fields(&lines[1..]))
        .unwrap();
    let mut reply = vec![0; field(&fields, "content-length").unwrap().parse().unwrap()];
    io.read_exact(&mut reply).await.unwrap();
    assert_eq!(
        Message::from_vec(&reply).unwrap().answers[0].data.ip_addr(),
        "192.168.1.1".parse().ok()
    );
}

fn exit_node(status: &Value) -> Value {
    let mut peers = status["Peer"].as_object().into_iter().flat_map(|peers| peers.values());
    peers.find(|peer| peer["HostName"] == "mac-mini").cloned().unwrap_or_default()
}

impl<B: Bench> Client<'_, B> {
    async fn ask(
        &self,
        call: &str,
        fields: &str,
        body: &str,
    ) -> (Response, Io<<B::Host as Host>::Stream>) {
        let stream = self.bench.host().connect_locally(&self.socket).await.unwrap();
        let line = call.replace(' ', " /localapi/v0/");
        let length = body.len();
        let request = format!(
            "{line} HTTP/1.1\r\nHost: local-tailscaled.sock\r\n{fields}Content-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut io = Io::new(stream);
        (response::read(&mut io, "GET").await.unwrap(), io)
    }

    async fn until(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let mut status = Value::Null;
        for _ in 0..1000 {
            if self.bench.host().connect_locally(&self.socket).await.is_ok() {
                status = serde_json::from_str(&self.ask("GET status", "", "").await.0.body.text())
                    .unwrap();
                if holds(&status) {
                    return status;
                }
            }
            self.bench.host().sleep(Duration::from_millis(20)).await;
        }
        panic!("the status stayed {status}");
    }

    async fn log_in(&self, key: &str) {
        let preferences = json!({ "ControlURL": sealed::LOGIN_SERVER, "Hostname": "contract", "WantRunning": true });
        let options = json!({ "AuthKey": key, "UpdatePrefs": preferences }).to_string();
        assert_eq!(self.ask("POST start", "", &options).await.0.status, 204);
        assert_eq!(self.ask("POST login-interactive", "", "").await.0.status, 204);
    }

    async fn choose(&self, id: &Value) {
        let choice = json!({ "ExitNodeID": id, "ExitNodeIDSet": true }).to_string();
        assert_eq!(self.ask("PATCH prefs", "", &choice).await.0.status, 200);
    }

    /// Where a connection to port 80 went.
    async fn dial(&self, host: &str) -> &'static str {
        let fields = format!("{UPGRADE}Dial-Host: {host}\r\nDial-Port: 80\r\n");
        match self
            .bench
            .host()
            .within(Duration::from_secs(2), self.ask("POST dial", &fields, ""))
            .await
        {
            None => "hang",
            Some((answer, mut io)) if answer.status == 101 => {
                io.write_all(b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n").await.unwrap();
                assert_eq!(response::read(&mut io, "GET").await.unwrap().status, 200);
                if self.bench.was_from_host() { "host" } else { "tunnel" }
            }
            Some((answer, _))
                if (answer.status, field(&answer.fields, "dial-self"))
                    == (200, Some("true".into())) =>
            {
                "declined"
            }
            Some(_) => "failed",
        }
    }
}

fn invocation(socket: &Path, environment: &[(&str, &str)]) -> Invocation {
    let folder = socket.with_extension("state").display().to_string();
    let flags = [
        "tailscaled",
        "--tun=userspace-networking",
        "--state=mem:",
        "--port=0",
        "--no-logs-no-support",
    ];
    let own = [format!("--socket={}", socket.display()), format!("--statedir={folder}")];
    Invocation {
        command: flags.map(str::to_owned).into_iter().chain(own).collect(),
        environment: environment
            .iter()
            .map(|&(name, value)| (name.to_owned(), value.to_owned()))
            .collect(),
    }
}

struct StandIn {
    world: Arc<World>,
    shell: Process,
}

impl Bench for StandIn {
    type Host = Process;

    fn host(&self) -> &Process {
        &self.shell
    }

    fn start_daemon(&self, name: &str, environment: &[(&str, &str)]) -> PathBuf {
        let program = Program::Daemon(invocation(name.as_ref(), environment));
        Arc::clone(&self.world).start(&self.shell, program).map(|_| name.into()).unwrap()
    }

    fn auth_key(&self) -> String {
        let secret = format!("tskey-auth-{}", self.shell.random());
        let is_reusable = false;
        let is_ephemeral = true;
        let is_preauthorized = true;
        let key = AuthKey {
            secret: secret.clone(),
            expires: Duration::MAX,
            is_reusable,
            is_ephemeral,
            is_preauthorized,
        };
        self.world.state().tailnet.add_key(key);
        secret
    }

    fn break_exit_node(&self, how: &str) {
        let conditions = [
            ExitCondition::Offline,
            ExitCondition::Deleted,
            ExitCondition::KeyExpired,
            ExitCondition::Unapproved,
        ];
        let condition = conditions[FAULTS.iter().position(|&fault| fault == how).unwrap()];
        self.world.state().tailnet.set_exit(0, condition, self.shell.now());
    }

    fn was_from_host(&self) -> bool {
        let last = |what: &EventKind| {
            if let EventKind::Connected(socket) = what {
                socket.is_egress().then_some(socket.opener)
            } else {
                None
            }
        };
        Simulation::find_last(last) == Some(Actor::Daemon)
    }
}

struct Real(Os);

impl Bench for Real {
    type Host = Os;

    fn host(&self) -> &Os {
        &self.0
    }

    #[expect(clippy::zombie_processes, reason = "it ends with its namespace")]
    fn start_daemon(&self, name: &str, environment: &[(&str, &str)]) -> PathBuf {
        let socket = std::env::temp_dir().join(name);
        let Invocation { command, environment } = invocation(&socket, environment);
        Command::new(&command[0])
            .args(&command[1..])
            .envs(environment)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        socket
    }

    fn auth_key(&self) -> String {
        let post = |path: &str, arguments: &[&str]| {
            let url = format!("{}/api/v2/{path}", sealed::KEY_API);
            serde_json::from_str::<Value>(&sealed::curl(&[arguments, &[&url]].concat())).unwrap()
        };
        let login = format!("client_id={}&client_secret={}", sealed::CLIENT.0, sealed::CLIENT.1);
        let token = post("oauth/token", &["-d", &login])["access_token"].take();
        let terms = json!({ "capabilities": { "devices": { "create": { "ephemeral": true, "preauthorized": true, "tags": ["tag:egress"] } } } });
        let key = post(
            "tailnet/-/keys",
            &["--oauth2-bearer", token.as_str().unwrap(), "-d", &terms.to_string()],
        );
        key["key"].as_str().unwrap().to_owned()
    }

    fn break_exit_node(&self, how: &str) {
        sealed::break_exit_node(how);
    }

    fn was_from_host(&self) -> bool {
        sealed::read("seen")
            .lines()
            .rfind(|line| line.starts_with("tcp "))
            .unwrap()
            .contains(sealed::GATEWAY)
    }
}

#[test]
fn stand_in_keeps_it() {
    let yaml = "{ name: n, tailnet: { exit_nodes: mac-mini, dns: { router.example: lan } }, \
        sites: { big.example: { /bytes/50000000: { size: 50000000 } } }, steps: [get: http://big.example/bytes/50000000] }";
    let (corpus, _) = Corpus::generated("contract.yaml", yaml).unwrap();
    let script = &corpus.cases().next().unwrap().case.script;
    for fault in FAULTS {
        let simulation = Simulation::new(0, Default::default(), Vec::new(), 1_000_000);
        let process = |actor| Process::start(actor, Arc::new(Machine::default()));
        crate::world::start(script, true, process).unwrap();
        let world =
            World::start(script, script.runs.as_ref().unwrap(), Box::new(|_, _| unreachable!()))
                .unwrap();
        let bench = StandIn { world, shell: process(Actor::Gateway) };
        bench.shell.machine().install(Arc::downgrade(&bench.world) as Weak<dyn Installed>);
        simulation.run(&bench.shell.clone(), async move { contract(&bench, fault).await }).unwrap();
    }
}

#[test]
#[ignore = "needs tailscaled"]
fn real_daemon_keeps_it() {
    sealed::for_each(env!("EGRESS_ROOT"), &FAULTS, |fault| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { contract(&Real(Os::default()), fault).await });
    });
}
