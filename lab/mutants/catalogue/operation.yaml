# Configuration, the control interface, and stopping.

- id: reload-keeps-old-policy
  breaks: CAP-5
  why: The new settings are read and reported, but never put in place.
  edits:
    - file: state.rs
      original: "*self.revision.write().unwrap_or_else(PoisonError::into_inner) = revision; old.replaced.set();"
      replacement: ""

- id: reload-spares-open-tunnels
  breaks: CAP-5
  why: The new policy applies to new requests, as in most servers.
  edits:
    - { file: state.rs, original: old.replaced.set();, replacement: "" }

- id: reload-cuts-everything
  breaks: CAP-5
  why: Closing all connections is the simplest way to be sure.
  edits:
    - { file: proxy/transfer.rs, original: self.judge_again(&revision), replacement: Err(Refusal::Denied) }

- id: bad-reload-falls-back-to-defaults
  breaks: CAP-5
  why: "`unwrap_or_default` keeps the gateway running."
  edits:
    - file: state.rs
      original: source.load(&self.host)?
      replacement: "source.load(&self.host).unwrap_or_else(|error| { self.host.report(&error.to_string()); Config { listeners: listeners.clone(), clients: Some(RangeSet::from_iter([ipnet::IpNet::default()])), ..Config::default() } })"

- id: empty-file-means-defaults
  breaks: CAP-5
  why: Every key is optional, so a file with none seems valid.
  edits:
    - file: config/source.rs
      original: Err(Problem::at_start("this file holds no settings").hint("for the defaults, write `{}`"))
      replacement: Ok(Config::default())

- id: monitor-has-full-authority
  breaks: CAP-5
  why: Both listeners share one handler.
  edits:
    - { file: control/proxy_paths.rs, original: 'access != ControlAccess::Operator', replacement: 'false' }

- id: monitor-not-own-listener
  breaks: CAP-5
  why: The check was written when there was one listener.
  edits:
    - { file: state.rs, original: listeners.iter(), replacement: "listeners[..1].iter()" }

- id: stop-without-draining
  breaks: CAP-5
  why: Returning from main is the default way to stop.
  edits:
    - { file: gateway.rs, original: &drain state.revision().limits.drain, replacement: std::time::Duration::ZERO }

- id: drain-without-limit
  breaks: CAP-5
  why: Waiting until every connection has ended is what draining means.
  edits:
    - { file: gateway.rs, original: *drain, replacement: std::time::Duration::from_secs(86_400) }

- id: drain-waits-for-idle-clients
  breaks: CAP-5
  why: An open connection is taken for work in progress.
  edits:
    - file: proxy/session.rs
      original: self.state.draining.wait()
      replacement: self.state.stopping.wait()

- id: exit-before-tasks-end
  breaks: AUD-1
  why: The process is about to end, and takes its tasks with it, before they have written their end lines.
  edits:
    - { file: gateway.rs, original: tasks.all_done().await;, replacement: "" }

- id: reload-forgets-hello
  breaks: HTTP-7
  why: The hello is checked when a tunnel opens, so a reload seems to have nothing to do with it.
  edits:
    - { file: proxy/transfer.rs, original: self.lacks_hello_for(&revision), replacement: "false" }

- id: own-listener-as-upstream
  breaks: RTE-1
  why: The operator chose the upstream proxy, so it is not judged.
  edits:
    - { file: state.rs, original: "is_among(host, listeners, address)", replacement: "false" }

- id: stop-drops-lookups
  breaks: AUD-1
  why: Nothing has been decided yet, although the query has left.
  edits:
    - file: proxy/admission.rs
      original: unless(self.state.stopping.wait(), lookup).await
      replacement: match unless(self.state.stopping.wait(), lookup).await { Err(()) => std::future::pending().await, found => found }

- id: overflow-dropped-silently
  breaks: AUD-1
  why: With no room even to turn a client away, closing is all that seems left.
  edits:
    - { file: proxy/listener.rs, original: 'turn_away(state, client, peer, refusal).now_or_never();', replacement: 'drop(client);' }

- id: interim-responses-unlimited
  breaks: HTTP-5
  why: Each interim response is progress.
  edits:
    - { file: proxy/forward.rs, original: interim > MAX_INTERIM_RESPONSES, replacement: "false" }

- id: empty-line-starts-head
  breaks: HTTP-5
  why: The parser skips empty lines anyway.
  edits:
    - { file: net/http/wire.rs, original: "self.buffer[0] == stray", replacement: "false" }

- id: error-masked-after-it-is-cut
  breaks: AUD-2
  why: Masking the finished error looks like enough, but a long line has by then lost the at sign or the key that marks its secret.
  edits:
    - file: config/source.rs
      original: problem.to_error(&Source::new(source.name(), &text))
      replacement: problem.to_error(source)
