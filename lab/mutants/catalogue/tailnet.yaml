# Leaving by an exit node.

- id: run-uses-gateway-route
  breaks: RTE-1
  why: The run is bound and its login is checked, but the dial still takes the route that was there before runs.
  edits:
    - file: proxy/transfer.rs
      original: self.decision.route().dial(&self.destination)
      replacement: self.decision.revision.route.dial(&self.destination)

- id: name-given-to-daemon
  breaks: RTE-5
  why: The daemon takes names, and resolves them at the exit node, so CDNs answer well.
  edits:
    - file: proxy/transfer.rs
      original: Box::pin(self.decision.route().dial(&self.destination))
      replacement: |
        crate::net::route::WANTED.set(format!("{}", self.origin.authority()));
        Box::pin(self.decision.route().dial(&self.destination))
    - { file: net/route/mod.rs, append: "thread_local!(pub(crate) static WANTED: std::cell::RefCell<String> = Default::default());" }
    - file: net/tailscale/api.rs
      original: to.ip().to_string()
      replacement: |
        Some(crate::net::route::WANTED.take()).filter(|name| !name.is_empty()).unwrap_or(to.ip().to_string())

- id: resolved-on-own-network
  breaks: RTE-5
  why: The resolver was there already, and an address is an address.
  edits:
    - file: net/route/mod.rs
      original: Source::ExitNode(tailnet.clone())
      replacement: Source::Machine(ResolverSettings::read(host)?)

- id: own-resolver-as-fallback
  breaks: RTE-5
  why: Some exit nodes cannot answer DNS, and the daemon falls back in the same way.
  edits:
    - file: net/route/resolver.rs
      original: self.ask_exit_node(tailnet, name, kind).await
      replacement: |
        match self.ask_exit_node(tailnet, name, kind).await {
            None => self.ask_servers(&ResolverSettings::read(&self.host).ok()?, name, kind).await,
            answer => answer,
        }

- id: exit-resolver-asked-once
  breaks: DST-8
  why: HTTP is reliable, so the retry seems to belong to UDP.
  edits:
    - { file: net/route/resolver.rs, original: 0..MIN_TRIES, replacement: 0..1 }

- id: allowed-range-opens-home-lan
  breaks: DST-12
  why: There is one policy, and 192.168.1.0/24 looks the same from both ends of the tunnel.
  edits:
    - { file: policy/destination.rs, original: "here.leaves_by_tailnet() && !address::is_public(to.ip())", replacement: "false" }

- id: nat64-assumed-at-exit
  breaks: DST-4
  why: The setting says that NAT64 works, and not on which network.
  edits:
    - { file: policy/destination.rs, original: "policy.nat64 && !here.leaves_by_tailnet()", replacement: policy.nat64 }

- id: cache-shared-by-routes
  breaks: DST-10
  why: One cache for the process saves each run its first lookups.
  edits:
    - { file: net/route/resolver.rs, append: "impl<H> Resolver<H> { pub(super) fn shared(&self) -> &Cache { &self.cache } }" }
    - file: net/route/mod.rs
      append: |
        impl<H: Host> Route<H> {
            pub(crate) fn recall(&self, name: &str) -> Option<Arc<[IpAddr]>> {
                self.resolver.shared().get(name, self.host.now())
            }
            pub(crate) fn learn_from(&self, other: &Self, name: &str) {
                other.recall(name).inspect(|known| self.resolver.shared().put(name, known, self.host.now(), Duration::from_secs(60)));
            }
        }
    - file: proxy/admission.rs
      original: self.look_up(&name).await?
      replacement: |
        let addresses = match self.revision.route.recall(name.as_str()).filter(|_| self.binding().is_some()) {
            Some(known) => known,
            None => self.look_up(&name).await?,
        };
        self.binding().inspect(|_| self.revision.route.learn_from(self.route(), name.as_str()));
        addresses

- id: pool-shared-by-runs
  breaks: DST-10
  why: A kept connection is keyed by grant and origin, which was all that there was before runs.
  edits:
    - { file: proxy/transfer.rs, original: "self.decision.binding().map(|binding| binding.secret.clone())", replacement: None }
    - file: proxy/session.rs
      original: &session-run "transfer.binding().map(|binding| (Arc::clone(binding), binding.users.enter()))"
      replacement: None

- id: cut-leaves-idle-connections
  breaks: RUN-5
  why: No request is in flight on a kept connection, so there seems to be nothing to cut.
  edits:
    - { file: proxy/session.rs, original: *session-run, replacement: None }

- id: half-close-given-to-daemon
  breaks: HTTP-2
  why: The relay passes a half-close on, as on any other socket.
  edits:
    - { file: proxy/tunnel.rs, original: self.transfer.carries_half_close(), replacement: "true" }

- id: direct-when-exit-node-fails
  breaks: RTE-4
  why: A page that loads seems better than one that does not.
  edits:
    - file: net/route/mod.rs
      original: Box::pin(tailnet.dial(checked)).await?
      replacement: |
        match Box::pin(tailnet.dial(checked)).await {
            Ok(wire) => wire,
            Err(error) => Wire::new(self.host.connect(address).await.map_err(|_| error)?),
        }

- id: daemon-trusted-to-fail-closed
  breaks: RTE-4
  why: An exit node is selected, and Tailscale's own clients block traffic when it is lost.
  edits:
    - &no-check-before { file: net/route/tailnet.rs, original: "self.exit_node().await?", replacement: Peer::default() }
    - &no-check-after { file: net/route/tailnet.rs, original: self.exit_node().await.and(Ok(wire)), replacement: Ok(wire) }
    - &no-setting
      file: net/tailscale/mod.rs
      original: '[("HOME", home.as_str()), ("TS_LOGS_DIR", home.as_str()), FAIL_CLOSED]'
      replacement: '[("HOME", home.as_str()), ("TS_LOGS_DIR", home.as_str()), ("PATH", "/usr/bin")]'

- id: no-check-before-dial
  breaks: RTE-4
  why: The daemon checks, and so does the gateway afterwards, so a third check looks like waste.
  edits: [*no-check-before]

- id: no-check-after-dial
  breaks: RTE-4
  why: The status was read a moment ago.
  edits: [*no-check-after]

- id: fail-closed-setting-dropped
  breaks: RTE-4
  why: A debug variable about DNS looks like something left over.
  edits: [*no-setting]

- id: dial-self-followed
  breaks: RTE-4
  why: Tailscale's own client library dials directly when the daemon tells it to.
  edits:
    - file: net/tailscale/api.rs
      original: wire.incoming().head(Response::status_only).await
      replacement: |
        match wire.incoming().head(Response::status_only).await {
            Ok(Some(200)) => return self.host.connect(to).await.map(Wire::new).map_err(|_| DialFailure::Refused),
            other => other,
        }

- id: stale-exit-status-believed
  breaks: RTE-4
  why: The status has a field for just this question, which goes on saying that the chosen node is online.
  edits:
    - file: net/tailscale/status.rs
      original: self.is_running() && peer.is_selected && peer.is_approved && peer.online && !peer.expired
      replacement: self.is_running() && peer.is_selected

- id: peers-expected-at-once
  breaks: TUN-3
  why: A daemon that is running is expected to know its peers.
  edits:
    - { file: net/tailscale/join.rs, original: 'self.host.now() < peers_known', replacement: 'false' }
