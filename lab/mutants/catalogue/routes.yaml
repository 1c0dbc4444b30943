# Leaving by an upstream proxy.

- id: upstream-given-the-name
  breaks: RTE-1
  why: Passing the CONNECT on as it came is what chained proxies do.
  edits:
    - file: proxy/transfer.rs
      original: Box::pin(self.decision.route().dial(&self.destination))
      replacement: |
        crate::net::route::WANTED.set(format!("{}", self.origin.authority()));
        Box::pin(self.decision.route().dial(&self.destination))
    - { file: net/route/mod.rs, append: "thread_local!(pub(crate) static WANTED: std::cell::RefCell<String> = Default::default());" }
    - file: net/route/upstream.rs
      original: &target to.get().to_string()
      replacement: 'format!("{}:{}", super::WANTED.take(), to.get().port())'

- id: upstream-brackets-lost
  breaks: RTE-1
  why: A host and a port are joined with a colon.
  edits:
    - { file: net/route/upstream.rs, original: *target, replacement: 'format!("{}:{}", to.get().ip(), to.get().port())' }

- id: port-80-goes-direct
  breaks: RTE-1
  why: Many proxies refuse CONNECT to port 80, so only HTTPS is sent to them.
  edits:
    - file: net/route/mod.rs
      original: &is-remote destination.local_until().is_none()
      replacement: destination.local_until().is_none() && destination.addresses()[0].get().port() != 80

- id: local-exception-via-upstream
  breaks: DST-11
  why: Everything goes by the route, so loopback becomes the upstream's own.
  edits:
    - { file: net/route/mod.rs, original: *is-remote, replacement: "true" }

- id: direct-when-upstream-fails
  breaks: RTE-1
  why: A fallback keeps the task running.
  edits:
    - file: net/route/mod.rs
      original: Box::pin(upstream.tunnel(self, checked)).await?
      replacement: |
        match Box::pin(upstream.tunnel(self, checked)).await {
            Ok(wire) => wire,
            Err(error) => Wire::new(self.host.connect(address).await.map_err(|_| error)?),
        }

- id: upstream-login-not-sent
  breaks: RTE-1
  why: The test proxy needed none.
  edits:
    - { file: net/route/upstream.rs, original: authorization.unwrap_or_default(), replacement: String::new() }

- id: upstream-status-unread
  breaks: RTE-1
  why: The end of the response's head is taken for the start of the tunnel.
  edits:
    - { file: net/route/upstream.rs, original: Err(DialError::UpstreamSaidNo), replacement: Ok(wire) }
