//! The command line that makes Chromium send everything to the gateway (BRW-1, BRW-3).

use std::net::SocketAddr;
use std::path::Path;

use crate::host::Invocation;

/// Each closes a way around the proxy or the broker.
const PROTECTIVE: [&str; 5] = [
    // Loopback and link-local addresses would otherwise go direct.
    "--proxy-bypass-list=<-loopback>",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    // The same, as the headless shell spells it.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // A page that comes back from this cache makes no request, so nobody would decide on it.
    "--disable-back-forward-cache",
];
const QUIET: [&str; 10] = [
    // An error page would otherwise ask again by itself, and a person with it.
    "--disable-auto-reload",
    "--no-first-run",
    "--no-pings",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--password-store=basic",
    // An upgrade would be a request to an origin that nobody decided on.
    "--disable-features=HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,AutofillServerCommunication",
];

pub(crate) struct Launch<'a> {
    /// The program, and any arguments of the operator's.
    pub(crate) command: &'a [String],
    /// New and private.
    pub(crate) folder: &'a Path,
    pub(crate) proxy: SocketAddr,
    /// `TZ`, `LANGUAGE` and `PATH`.
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) language: Option<&'a str>,
    pub(crate) devtools_port: Option<u16>,
}

impl Launch<'_> {
    /// The gateway's flags come last, so that they win over the operator's.
    pub(crate) fn invocation(self) -> Invocation {
        let Self { command, folder, proxy, mut environment, language, devtools_port } = self;
        let home = folder.display().to_string();
        let profile = format!("{home}/profile");
        let fixed =
            ["--headless", "--remote-debugging-pipe"].iter().chain(&PROTECTIVE).chain(&QUIET);
        let mut words =
            Vec::from_iter(command.iter().cloned().chain(fixed.map(|&flag| flag.to_owned())));
        words.push(format!("--user-data-dir={profile}"));
        words.push(format!("--proxy-server=http://{proxy}"));
        words.push(format!("--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE {}", proxy.ip()));
        words.extend(language.map(|language| format!("--accept-lang={language}")));
        words.extend(devtools_port.map(|port| format!("--remote-debugging-port={port}")));
        words.push("about:blank".to_owned());
        environment.extend(["HOME", "TMPDIR"].map(|name| (name.to_owned(), home.clone())));
        Invocation { command: words, environment }
    }
}
