//! Each way to write a rule, a range or an exception, with the requests that show what it means.

use serde_json::{Value, json};

use super::World;
use crate::addresses::TABLE;
use crate::explore::dice::Dice;
use crate::explore::policies::literal;

/// Those that the rules below tell apart. Each is a request, or else a tunnel that has no hello.
const PROBES: [&str; 9] = [
    "http://r.example/",
    "http://r.example:8443/",
    "http://r.example:443/",
    "http://x.www.r.example/",
    "r.example:443",
    "r.example:8443",
    "r.example:80",
    "www.r.example:443",
    "www.r.example:8443",
];
/// Public, inside `64:ff9b::/96`, and then the same for a private address.
const NAT64: [&str; 2] = ["64:ff9b::5db8:d822", "64:ff9b::a01:5"];

impl World {
    pub(super) fn show_rules(&mut self, dice: &mut Dice) {
        let raw = |rule, raw| json!({ "origin": rule, "raw": raw });
        let allowed = [
            json!([raw("r.example", false), { "origin": "www.r.example" }]),
            json!([raw("r.example", true), "*.r.example"]),
            json!([raw("*.r.example", true), "r.example", "www.r.example"]),
            json!([raw("r.example:8443", true), "r.example", "*.r.example:8443", "*.r.example"]),
            json!([
                "r.example",
                raw("r.example", true),
                raw("www.r.example", true),
                "www.r.example"
            ]),
            json!([raw("http://r.example:443", true), "https://r.example", "https://r.example:80"]),
            json!(["http://r.example", "http://r.example:8443", "https://*.www.r.example"]),
            json!(["r.example:443", "*.www.r.example:8443", "http://*.r.example"]),
            json!(["r.example:80", "HTTPS://WWW.R.Example.:443/", "HTTP://*.R.Example."]),
        ];
        let denied = [
            json!(["r.example"]),
            json!(["http://r.example", "https://www.r.example"]),
            json!(["https://r.example:80", "http://r.example:8443", "https://*.r.example"]),
            json!(["r.example:443", "r.example:80", "*.r.example:8443"]),
            json!(["*.r.example:80", "*.r.example:443", "*.www.r.example:1"]),
            json!(["*.R.Example.", "https://r.example"]),
        ];
        let mut policies = Vec::from_iter(allowed.map(|rules| json!({ "allow": rules })));
        policies.extend(denied.map(|rules| json!({ "deny": rules })));
        policies.extend([
            json!({ "allow": [raw("r.example", true), "www.r.example"], "deny": ["*.r.example", "http://r.example"] }),
            json!({ "allow": ["http://r.example", "http://r.example:443"], "deny": ["https://r.example:80"] }),
        ]);
        self.write_policy(dice.pick(&policies));
        for host in ["r.example", "www.r.example"] {
            self.draft.add("dns", host, json!({ "answer": "public", "ttl": 60 }));
        }
        self.draft.steps.extend(PROBES.map(probing));
    }

    /// Each address is asked for as a literal, and as a name's only answer.
    pub(super) fn show_ranges(&mut self, dice: &mut Dice) {
        let metadata = Vec::from_iter(TABLE.metadata().iter().map(ToString::to_string));
        let metadata = Vec::from_iter(metadata.iter().map(String::as_str));
        let carriers = [
            "::1",
            "::",
            "::ffff:10.1.0.5",
            "2002:a01:5::",
            "2001::5",
            "fd00::5efe:a01:5",
            "fd00::200:5efe:a01:5",
        ];
        let nested = ["10.1.0.5", "10.1.1.5", "10.2.0.5"];
        let (policy, addresses) = dice.pick(&[
            (json!({ "nat64": false, "allow_ranges": "10.1.0.0/16" }), &NAT64[..]),
            (json!({ "nat64": true }), &NAT64),
            (json!({ "nat64": true, "allow_ranges": "10.1.0.0/16", "deny_ranges": "93.184.216.34" }), &NAT64),
            (json!({ "nat64": true, "allow_ranges": "::/0" }), &NAT64),
            (json!({ "deny_ranges": "93.184.0.0/16" }), &NAT64),
            (json!({ "allow_ranges": ["0.0.0.0/0", "::/0", "10.0.0.5", "fd00::5"] }), &metadata),
            (json!({ "allow_ranges": ["169.254.169.254/31", "169.254.170.2", "fd00:ec2::23/128"] }), &metadata),
            (json!({ "allow_ranges": "169.254.169.254", "deny_ranges": "169.254.0.0/16" }), &["169.254.169.254"]),
            (json!({ "allow_ranges": "::/0" }), &carriers),
            (json!({ "allow_ranges": "0.0.0.0/0" }), &["127.0.0.2", "0.0.0.0", "0.1.2.3", "fd00::1"]),
            (json!({ "allow_ranges": "10.1.0.0/16", "deny_ranges": "10.1.1.0/24" }), &nested),
            (json!({ "allow_ranges": ["10.1.0.5", "10.1.1.0/24"], "deny_ranges": "10.1.0.0/16" }), &nested),
            (json!({ "allow_ranges": ["10.2.0.0/16", "10.1.0.4/31", "fd00::/8"] }), &nested),
            (json!({ "deny_ranges": ["::/0", "151.101.64.81"] }), &["93.184.216.34", "151.101.64.81", "2606:2800::1"]),
            (json!({ "allow": "10.1.0.5", "allow_ranges": "10.2.0.0/16" }), &nested),
        ]);
        self.write_policy(policy);
        let mut requests = String::new();
        for address in addresses {
            let name = format!("{}.example", self.draft.name("n"));
            self.draft.add("hosts", &name, json!([address]));
            for host in [literal(address.parse().expect("it is an address")), name] {
                requests += &format!("HEAD http://{host}/ HTTP/1.1\r\nHost: a\r\n\r\n");
            }
        }
        self.draft.step(json!({ "raw": requests }));
    }

    /// Clients without a grant, and two owners' grants, ask for one loopback origin and its neighbours.
    pub(super) fn show_exceptions(&mut self, dice: &mut Dice) {
        const ORIGIN: &str = "http://localhost:3000";
        let entry = |origin, owner, year| json!({ "origin": origin, "owner": owner, "expires": format!("{year}-01-01T00:00:00Z") });
        let [anyones, webs] = ["anonymous", "web"].map(|owner| entry(ORIGIN, owner, 2101));
        let mut policy = dice.pick(&[
            json!({ "local": [anyones] }),
            json!({ "local": [webs], "allow": [] }),
            json!({ "local": [entry(ORIGIN, "web", 2099), anyones, webs] }),
            json!({ "local": [entry(ORIGIN, "anonymous", 2099), entry(ORIGIN, "Web", 2101), entry(ORIGIN, "we", 2101)] }),
            json!({ "local": [entry("https://localhost:3000", "web", 2101), entry("http://127.0.0.1:3000", "anonymous", 2101)] }),
            json!({ "local": [anyones, webs], "deny": "localhost" }),
            json!({ "local": [anyones, webs], "deny_ranges": "::1" }),
            json!({ "local": [anyones, webs], "deny_ranges": "127.0.0.1" }),
        ]);
        policy["grants"] = "optional".into();
        self.write_policy(policy);
        let mut logins = vec![Value::Null];
        for (owner, origin) in
            [(Some("web"), ORIGIN), (Some("web"), "http://localhost:3001"), (None, ORIGIN)]
        {
            let name = self.draft.name("g");
            self.draft
                .step(json!({ "grant": { "name": name, "origins": origin, "owner": owner } }));
            logins.push(name.into());
        }
        self.draft
            .steps
            .extend(logins.into_iter().map(|login| json!({ "get": ORIGIN, "as": login })));
        self.draft.steps.extend(["localhost:3000", "http://app.localhost:3000/"].map(probing));
    }
}

fn probing(target: &str) -> Value {
    if target.contains('/') {
        return json!({ "get": target });
    }
    json!({ "raw": format!("CONNECT {target} HTTP/1.1\r\n\r\n\u{1}"), "half_close": true })
}
