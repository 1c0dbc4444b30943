# Who is served, and how clients share the gateway.

- id: open-proxy-starts
  breaks: CAP-6
  why: The operator chose the address, and the docs say to use a firewall.
  edits:
    - { file: gateway.rs, original: "config.check_not_open_proxy()?;", replacement: "" }

- id: reload-opens-proxy
  breaks: CAP-6
  why: A reload cannot change the listener, so the check at the start seems to be enough.
  edits:
    - { file: state.rs, original: "config.check_not_open_proxy()?;", replacement: "" }

- id: optional-grants-close-proxy
  breaks: CAP-6
  why: Grants are switched on, so clients seem to need one.
  edits:
    - { file: config/mod.rs, original: "self.grants == GrantMode::Required", replacement: "self.grants != GrantMode::Off" }

- id: client-ranges-ignored
  breaks: CAP-6
  why: The list is there, so the start is allowed, and nothing reads it again.
  edits:
    - { file: state.rs, original: clients.contains(ip), replacement: "true" }

- id: clients-checked-only-at-accept
  breaks: CAP-6
  why: A connection's address never changes, although the list can.
  edits:
    - { file: proxy/admission.rs, original: "self.state.check_client(&self.revision, self.peer())?;", replacement: "" }
    - { file: proxy/transfer.rs, original: "here.state.check_client(revision, here.peer())?;", replacement: "" }

- id: silent-connections-keep-places
  breaks: CAP-6
  why: First come, first served is how a limit usually works.
  edits:
    - { file: access/connections.rs, original: connection.is_idle(now), replacement: "false" }

- id: busy-connection-evicted
  breaks: CAP-6
  why: A request that waits for its answer is as silent as a connection with none.
  edits:
    - { file: access/connections.rs, original: "match self.activity().phase { Phase::Unused => true, Phase::Waiting => self.silence(now) >= GRACE, Phase::Busy => false, }", replacement: "self.is_unused() || self.silence(now) >= GRACE" }

- id: places-not-shared-between-grants
  breaks: CAP-6
  why: A client is taken to be an address, and on loopback there is only one.
  edits:
    - { file: access/connections.rs, original: "client_key(grant, connection.peer)", replacement: "client_key(None, connection.peer)" }

- id: silent-tunnels-keep-places
  breaks: CAP-6
  why: Clients at one address cannot be told apart, so nothing seems possible.
  edits:
    - { file: access/connections.rs, original: victim.silence(now) >= GRACE, replacement: "false" }

- id: long-silence-keeps-place
  breaks: CAP-6
  why: The idle limit will close it in the end.
  edits:
    - { file: access/connections.rs, original: quietest.silence(now) >= long_silence, replacement: "false" }

- id: eviction-leaves-transfer-open
  breaks: CAP-6
  why: The place is free in the table, so the connection seems to be gone.
  edits:
    - { file: proxy/admission.rs, original: "self.connection.map(|connection| connection.evicted.wait())", replacement: None }

- id: full-gateway-looks-healthy
  breaks: CAP-6
  why: Nothing is broken, and the limit is doing its job.
  edits:
    - { file: control/proxy_paths.rs, original: 'state.connections.is_full(limit, state.host.now())', replacement: 'false' }

- id: refusal-lines-unlimited
  breaks: CAP-6
  why: Every decision is to be logged, and a refusal costs its client almost nothing.
  edits:
    - { file: telemetry/audit/refusals.rs, original: after_this_line > now + BURST * INTERVAL, replacement: "false" }

- id: left-out-refusals-uncounted
  breaks: AUD-1
  why: A rate limit usually just drops what is over it.
  edits:
    - { file: telemetry/audit/refusals.rs, original: "*self.left_out.entry(reason).or_default() += 1;", replacement: "" }

- id: refusals-left-out-early
  breaks: AUD-1
  why: Ten lines a second seems plenty, with no allowance for a burst.
  edits:
    - { file: telemetry/audit/refusals.rs, original: BURST * INTERVAL, replacement: 10 * INTERVAL }
