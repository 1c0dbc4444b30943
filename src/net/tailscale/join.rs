//! Brings a daemon into its tailnet and selects its exit node (TUN-2, TUN-3).
//!
//! Every wait here is unbounded. The caller limits it.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::Api;
use super::status::{NoMatch, OLDEST_VERSION, Status};
use crate::failure::{Failure, Kind};
use crate::host::Host;

const MIN_POLL: Duration = Duration::from_millis(2);
const MAX_POLL: Duration = Duration::from_millis(500);
/// A daemon can say that it is running before it lists its peers.
const PEERS_TIMEOUT: Duration = Duration::from_secs(2);

/// Who a daemon is in its tailnet.
pub(crate) struct Node<'a> {
    pub(crate) name: &'a str,
    pub(crate) login_server: &'a str,
}

pub(crate) struct Joining<'a, H> {
    host: &'a H,
    pub(crate) api: &'a Api<H>,
    node: Node<'a>,
}

impl<'a, H: Host> Joining<'a, H> {
    pub(crate) fn new(host: &'a H, api: &'a Api<H>, node: Node<'a>) -> Self {
        Self { host, api, node }
    }

    pub(crate) async fn with_key(&self, key: &SecretString) -> Result<(), Failure> {
        self.start(key.expose_secret()).await?;
        self.call("POST", "login-interactive", None).await?;
        self.until(|status| match status.login_error() {
            _ if status.is_running() => Some(Ok(())),
            Some(error) if error.starts_with("invalid key") => {
                Some(Err(self.failed("its key was rejected")))
            }
            _ => status.needs_a_person().then(|| Err(self.failed("it wants an approval"))),
        })
        .await
    }

    /// False if the tailnet does not know the device whose keys the daemon has.
    pub(crate) async fn as_known_device(&self) -> Result<bool, Failure> {
        self.start("").await?;
        self.until(|status| {
            let is_settled =
                status.is_running() || status.needs_a_person() || status.is_logged_out();
            is_settled.then(|| Ok(status.is_running()))
        })
        .await
    }

    /// Where a person can approve the device, unless it is signed in already.
    pub(crate) async fn approval_url(&self) -> Result<Option<String>, Failure> {
        if self.as_known_device().await? {
            return Ok(None);
        }
        if self.api.status().await.is_ok_and(|status| status.is_logged_out()) {
            self.call("POST", "login-interactive", None).await?;
        }
        self.until(|status| {
            let url = Some(status.auth_url.clone()).filter(|url| !url.is_empty());
            (status.is_running() || status.needs_a_person()).then_some(Ok(url))
        })
        .await
    }

    pub(crate) async fn approved(&self) -> Result<(), Failure> {
        self.until(|status| status.is_running().then_some(Ok(()))).await
    }

    /// Waits until the exit node is online, selects it, and returns its id.
    pub(crate) async fn select_exit_node(&self, wanted: &str) -> Result<String, Failure> {
        let unusable = |why| {
            Some(Err(Kind::ExitNodeUnusable.because(format_args!("The exit node {wanted} {why}"))))
        };
        let peers_known = self.host.now() + PEERS_TIMEOUT;
        let id = self.until(|status| match status.find(wanted.trim()) {
            Err(NoMatch::Missing) if self.host.now() < peers_known => None,
            Err(NoMatch::Missing) => unusable("is not in the tailnet, or its policy hides it from this node. Check the name and the grant to autogroup:internet."),
            Err(NoMatch::Shared) => unusable("has a name that several devices share. Add the route again with its Tailscale address."),
            Ok(peer) if peer.expired => unusable("has an expired key. Sign in again on that machine."),
            Ok(peer) if !peer.is_approved => unusable("is not offered or not approved as one. Turn that on there, and approve it in the admin console."),
            Ok(peer) => peer.online.then(|| Ok(peer.id.clone())),
        });
        let id = id.await?;
        let choice = json!({ "ExitNodeID": id, "ExitNodeIDSet": true });
        self.call("PATCH", "prefs", Some(choice)).await?;
        // The daemon accepts any id, so only its status shows that the choice took.
        self.until(|status| status.exit_node(&id).map(|_| Ok(()))).await?;
        Ok(id)
    }

    /// Replaces every preference, so that none lives on from a restored state.
    async fn start(&self, auth_key: &str) -> Result<(), Failure> {
        self.until(|status| Some(trusted(status))).await?;
        let accepts_routes = false;
        let allows_lan = false;
        let takes_connections = false;
        let preferences = json!({
            "ControlURL": self.node.login_server,
            "Hostname": self.node.name,
            "WantRunning": true,
            "RouteAll": accepts_routes,
            "ExitNodeAllowLANAccess": allows_lan,
            "ShieldsUp": !takes_connections,
            "CorpDNS": false,
        });
        self.call("POST", "start", Some(json!({ "AuthKey": auth_key, "UpdatePrefs": preferences })))
            .await
    }

    async fn call(
        &self,
        method: &str,
        name: &str,
        body: Option<serde_json::Value>,
    ) -> Result<(), Failure> {
        self.api.call(method, name, body).await.map(drop).map_err(|error| self.failed(error))
    }

    /// Asks for the status, ever less often, until `verdict` has one.
    async fn until<T>(
        &self,
        verdict: impl Fn(&Status) -> Option<Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let began = self.host.now();
        loop {
            if let Ok(status) = self.api.status().await {
                if let Some(refusal) = status.refusal_for_logs() {
                    return Err(refusal);
                }
                if let Some(verdict) = verdict(&status) {
                    return verdict;
                }
            }
            let waited = self.host.now() - began;
            self.host.sleep((waited / 8).clamp(MIN_POLL, MAX_POLL)).await;
        }
    }

    pub(crate) fn timed_out(&self) -> Failure {
        Kind::JoinTimeout.because(format_args!(
            "The node did not join the tailnet in time. Check that this machine can reach {}.",
            self.node.login_server
        ))
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Failure {
        Kind::JoinFailed.because(format_args!(
            "The node could not join the tailnet at {} ({cause}). Try again later.",
            self.node.login_server
        ))
    }
}

fn trusted(status: &Status) -> Result<(), Failure> {
    let [major, minor] = OLDEST_VERSION;
    status.can_fail_closed().then_some(()).ok_or_else(|| {
        Kind::DaemonUnusable.because(format_args!(
            "This machine's tailscaled is version {}, which sends traffic out directly when it loses its exit node. Install {major}.{minor} or later.",
            status.version
        ))
    })
}

impl Status {
    fn needs_a_person(&self) -> bool {
        !self.auth_url.is_empty() || self.backend_state == "NeedsMachineAuth"
    }

    fn is_logged_out(&self) -> bool {
        self.backend_state == "NeedsLogin" && !self.have_node_key && self.auth_url.is_empty()
    }
}
