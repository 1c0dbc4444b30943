//! Configuration files that must be rejected, change nothing, and show no secret (CAP-5, AUD-2).

use serde_json::{Value, json};

use super::World;
use crate::explore::dice::Dice;
use crate::scenario::{CONTROL_SOCKET, Upstream};

/// An error that names a line of the file holds this.
const PLACE: &str = "config.yaml:";
/// Lines that hold a password, in place of `PW`, where no key takes one. An error shows only
/// part of a line with `LONG`.
const WITH_PASSWORD: [&str; 31] = [
    "upstream: { proxy: 'http://me:PWLONG@proxy.example' }",
    "runs: { lease: 1s, store: 'postgres://me:PWLONG@db.example/egress' }",
    "runs: { store: 'host=db password=LONGPW', leese: 1m }",
    "upstream: { password_file: x, user: me, proxy: 'http://me:LONGPWLONGPW@proxy.example' }",
    "upstream: { proxy: 'http://me:PW@proxy.example:8080' }",
    "upstream: { proxy: 'http://me@corp:PW@PW@proxy.example' }",
    "upstream: { proxy: 'http://me:PW/PW#PW@proxy.example' }",
    "upstream: { proxy: 'http://me:PW PW@proxy.example' }",
    "upstream: { proxy: 'http://me:PW://PW@proxy.example' }",
    "upstream: { proxy: 'me:PW@proxy.example:8080' }",
    "upstream: { proxy: 'http://PW@proxy.example' }",
    "upstream: http://me:PW@proxy.example",
    "upstream: { proxy: 'http://zoë:ééééééééééééééééééééééééPW@proxy.example' }",
    "upstream:\n  proxy: http://proxy.example\n  user: me\n  password: PW",
    "upstream: { proxy: 'http://proxy.example', \"Password\" : \"PW\" }",
    "upstream: { 'pwd': 'PW: PW, key=PW' }",
    "upstream: { password_file: /etc/p, passphrase: PW }",
    "upstream: { password_file_text: PW }",
    "upstream: { proxy: 'http://me:PW@proxy.example', token: PW }",
    "client_secret: PW",
    "API-KEY: PW",
    "token_for_proxy: PW",
    "authorization: Basic PW",
    "credentials: [me, PW]",
    "login: PW@PW",
    "allow: ['https://me:PW@a.example']",
    "runs: { store: 'host=db password=PW user=me' }",
    "runs: { store: 'postgres://me:PW@db.example/egress' }",
    "runs: { store: 'postgres://db.example/egress?password=PW' }",
    "runs: { master_key: PW }",
    "runs: { probe: 'https://me:PW@a.example/' }",
];
const FAULTY_RUNS: [&str; 22] = [
    "lease: 1999ms",
    "lease: 25h",
    "start: 0s",
    "approval: 25h",
    "memory: 16777215",
    "memory: 65GiB",
    "probe: 'http://a.example/'",
    "locate: 'http://a.example/'",
    "store: 'mysql://db.example/egress'",
    "store: 'postgres:/db.example'",
    "store: host=db",
    "store: $STORE",
    "store: 'POSTGRESQL://db.example/egress'",
    "master_key: { file: /etc/k, command: [cat] }",
    "master_key: { command: [] }",
    "chromium: [chromium, --no-proxy-server]",
    "chromium: [chromium, --headless, -proxy-auto-detect]",
    "chromium: [chromium, ' --proxy-pac-url=http://a.example/?a=b']",
    "search: 'https://a.example/?q='",
    "search: 'https://a.example/{query}'",
    "search: 'https://{query}.a.example/?q={query}'",
    "search: 'ftp://a.example/?q={query}'",
];

impl World {
    /// A reload that must change nothing, though all but one line of it would, and then a sound one.
    pub(super) fn misconfigure(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        if dice.one_in(3) {
            self.draft.step(json!({ "machine": { "log": "renamed" } }));
        }
        for _ in 0..2 {
            let (file, error) = match dice.below(8) {
                0 => (self.unusable_settings(dice), "error"),
                1 => (self.unusable_file(dice).into(), "error"),
                2..=4 => (faulty_settings(dice), PLACE),
                _ => (with_password(dice).into(), PLACE),
            };
            self.reject("reload", file, error);
        }
        self.draft.steps.extend([json!({ "control": "POST /reload" }), visit.get()]);
        self.write_policy(self.policy.clone());
    }

    /// Starts that must fail. A reload would turn `runs` down in any case.
    pub(super) fn fail_to_start(&mut self, dice: &mut Dice) {
        for _ in 0..3 {
            let beside_runs = ["grants: optional", "upstream: { proxy: 'http://a.example' }"];
            let (file, error) = match dice.below(8) {
                0 => (self.open_proxy(dice), "error"),
                1 => (format!("runs: {{}}\n{}", dice.pick(&beside_runs)), PLACE),
                2 => (with_password(dice), PLACE),
                _ => (format!("runs: {{ {} }}", dice.pick(&FAULTY_RUNS)), PLACE),
            };
            self.reject("restart", file.into(), error);
        }
        self.draft.step(json!({ "restart": self.policy }));
    }

    /// A gateway that is closed by its grants or by its list is told to do without.
    pub(super) fn open_up(&mut self, dice: &mut Dice) {
        let policy = self.policy.clone();
        let closed = [json!({ "grants": "required" }), json!({ "clients": "192.0.2.1" })];
        self.write_policy(dice.pick(&closed));
        let file = self.listeners() + dice.pick(&["", "grants: optional", "allow: [a.example]"]);
        if !self.is_closed_by_options() {
            self.reject("reload", file.into(), "open proxy");
        }
        self.draft.step(json!({ "get": "http://10.0.0.5/", "from": "10.0.0.5" }));
        self.write_policy(policy);
    }

    fn reject(&mut self, step: &str, file: Value, error: &str) {
        self.has_faulty_file = true;
        self.draft.step(json!({ step: file, "expect": { "rejected": error } }));
    }

    /// Each is well formed, and cannot be put to use.
    fn unusable_settings(&self, dice: &mut Dice) -> Value {
        let own = [
            "http://45.33.10.10:3128",
            "http://localhost:9464",
            "http://[::1]:9464",
            "http://127.0.0.2:9464",
        ];
        let no_password =
            json!({ "proxy": "http://a.example", "user": "me", "password_file": "/missing" });
        match dice.below(4) {
            0 if self.options["audit_log"].is_null() => {
                json!({ "audit_log": "/missing/audit.jsonl", "deny": ["*.example"] })
            }
            1 => json!({ "upstream": no_password }),
            2 => json!({ "runs": {} }),
            _ => json!({ "upstream": { "proxy": dice.pick(&own) } }),
        }
    }

    fn unusable_file(&self, dice: &mut Dice) -> String {
        let closed = self.listeners() + "grants: required\n";
        let is_in_file = |key: &str| self.options[key].is_null();
        match dice.below(9) {
            0 => "# nothing".to_owned(),
            1 => closed + "allow:",
            2 => closed + "---\ndeny: [a.example]",
            3 if is_in_file("listen") => {
                closed.replace("0.0.0.0:3128", dice.pick(&["0.0.0.0:1", "127.0.0.1:3128"]))
            }
            4 if is_in_file("control") => closed.replace("control.sock", "other.sock"),
            5 if is_in_file("control") => closed.replace("control:", "#"),
            6 => closed.replace("monitor:", "#"),
            _ => closed.replace("9464", "1"),
        }
    }

    /// With an option that closes it, the file has an unknown key instead.
    fn open_proxy(&self, dice: &mut Dice) -> String {
        if self.is_closed_by_options() {
            return "open: true".to_owned();
        }
        let hosts =
            ["0.0.0.0", "[::]", "45.33.10.10", "10.0.0.5", "[fe80::1]", "[::ffff:10.0.0.5]"];
        let host = if self.options["listen"].is_null() { dice.pick(&hosts) } else { "127.0.0.1" };
        let beside = ["", "grants: optional", "allow: []", "monitor: 127.0.0.1:9464"];
        format!("listen: '{host}:3128'\n{}", dice.pick(&beside))
    }

    fn is_closed_by_options(&self) -> bool {
        !self.options["clients"].is_null() || self.options["grants"] == "required"
    }

    /// The keys that tie a gateway to the lab's world.
    fn listeners(&self) -> String {
        let host = if self.options["listen"].is_null() { "0.0.0.0" } else { "127.0.0.1" };
        format!("listen: {host}:3128\nmonitor: 0.0.0.0:9464\ncontrol: {CONTROL_SOCKET}\n")
    }
}

fn with_password(dice: &mut Dice) -> String {
    dice.pick(&WITH_PASSWORD).replace("PW", Upstream::PASSWORD).replace("LONG", &"x".repeat(400))
}

fn faulty_settings(dice: &mut Dice) -> Value {
    let rules = [
        "a.example/x",
        "a.example?x",
        "a.example//",
        "a.*.example",
        "*a.example",
        "*",
        "*.*.example",
        "*.10.0.0.1",
        "ftp://a.example",
        "me@a.example",
        "'a.example'",
        "a.example,b.example",
        "-a.example",
        "“a.example”",
        "a.example:65616",
    ];
    let never_opened = [
        "127.0.0.1",
        "127.1.0.0/16",
        "::1",
        "0.0.0.0/8",
        "2002::/16",
        "2001::/32",
        "::ffff:10.0.0.5",
        "64:ff9b::/96",
    ];
    let no_ranges = ["10.0.0.1/8", "010.0.0.0/8", "fd00::1/8", "10.0.0.0/33", "a.example"];
    let not_loopback = [
        "http://10.0.0.5",
        "http://localhost.example",
        "http://notlocalhost",
        "http://localhost/x",
        "http://0.0.0.0",
        "http://*.localhost",
        "http://[::ffff:127.0.0.1]",
    ];
    let local = |origin, owner, expires| json!({ "grants": "optional", "local": [{ "origin": origin, "owner": owner, "expires": expires }] });
    let later = "2101-01-01T00:00:00Z";
    match dice.below(11) {
        0 | 1 => json!({ dice.pick(&["allow", "deny"]): ["b.example", dice.pick(&rules)] }),
        2 => json!({ "allow_ranges": ["10.0.0.0/8", dice.pick(&never_opened)] }),
        3 => {
            json!({ dice.pick(&["allow_ranges", "deny_ranges", "clients"]): [dice.pick(&no_ranges)] })
        }
        4 => {
            json!({ dice.pick(&["deny_ranges", "clients"]): [dice.pick(&["::ffff:10.0.0.0/104", "::ffff:10.0.0.5"])] })
        }
        5 => local(dice.pick(&not_loopback), "anonymous", later),
        6 => local(
            "http://localhost:3000",
            "anonymous",
            dice.pick(&["soon", "2101-01-01T00:00:00+02:00"]),
        ),
        7 => {
            json!({ "limits": { dice.pick(&["idle", "connect", "answer", "head", "drain"]): dice.pick(&["0s", "86400001ms"]) } })
        }
        _ => dice.pick(&[
            json!({ "alow": ["a.example"] }),
            json!({ "grants": "yes" }),
            json!({ "nat64": "maybe" }),
            json!({ "audit_log": "" }),
            json!({ "limits": { "connections": 0 } }),
            json!({ "limits": { "idel": "1s" } }),
            json!({ "deny": [{ "origin": "a.example", "raw": true }] }),
            json!({ "allow": [{ "origin": "a.example", "port": 1 }] }),
            json!({ "upstream": { "proxy": "https://a.example" } }),
            json!({ "upstream": { "proxy": "http://a.example", "user": "me" } }),
            json!({ "upstream": { "proxy": "http://a.example", "password_file": "/etc/hosts" } }),
            json!({ "local": [{ "origin": "http://localhost:3000", "owner": "anonymous" }] }),
            local("http://localhost:3000", "", later),
        ]),
    }
}
