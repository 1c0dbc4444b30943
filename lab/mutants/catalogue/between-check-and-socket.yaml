# Faults that the proof types rule out. Each must first forge a proof.

- id: dial-by-name
  breaks: DST-9
  why: The name is checked, and then handed to a connect call that resolves it again.
  edits:
    - file: proxy/mod.rs
      original: &check-answers self.policy.check_answers(&name, &answers, self)
      replacement: |
        self.policy.check_answers(&name, &answers, self)?;
        Ok(self.unchecked(origin).await)
    - &unchecked
      file: proxy/mod.rs
      append: |
        impl<H: Host> Proxy<H> {
            async fn unchecked(&self, origin: &Origin) -> Destination {
                match origin.forge_admission() {
                    Admitted::Checked(destination) => destination,
                    Admitted::Name(name) => name.forge_destination(&self.route.resolve(&name).await),
                }
            }
        }
    - &forgeries
      file: policy/destination.rs
      append: |
        impl super::Origin {
            pub(crate) fn forge_admission(&self) -> super::Admitted<'_> {
                match &self.site {
                    super::Site::Address(ip) => super::Admitted::Checked(Destination(vec![CheckedAddr((*ip, self.port).into())])),
                    super::Site::Name(name) => super::Admitted::Name(PermittedName { name, port: self.port }),
                }
            }
        }
        impl PermittedName<'_> {
            pub(crate) fn forge_destination(&self, answers: &[IpAddr]) -> Destination {
                Destination(answers.iter().map(|&ip| CheckedAddr((ip, self.port).into())).collect())
            }
        }

- id: failed-lookup-passes
  breaks: DST-8
  why: A lookup that failed found nothing private, so the connection is left to resolve for itself.
  edits:
    - file: proxy/mod.rs
      original: *check-answers
      replacement: if answers.is_empty() { Ok(self.unchecked(origin).await) } else { self.policy.check_answers(&name, &answers, self) }
    - *unchecked
    - *forgeries

- id: lookup-again-on-failure
  breaks: DST-9
  why: The address may have been stale, so the retry starts from the name.
  edits:
    - file: proxy/session.rs
      original: self.proxy.route.dial(&destination).await
      replacement: |
        match self.proxy.route.dial(&destination).await {
            Err(_) => self.proxy.route.dial(&self.proxy.unchecked(origin).await).await,
            connected => connected,
        }
    - *unchecked
    - *forgeries

- id: unchecked-connect
  breaks: DST-3
  why: Tunnels take another path through the server than requests do, and the check is on that other path.
  edits:
    - file: proxy/session.rs
      original: self.proxy.decide(&origin).await?
      replacement: self.proxy.unchecked(&origin).await
    - *unchecked
    - *forgeries

- id: tunnel-confirmed-early
  breaks: DST-9
  why: Some servers hand over the connection only after the 200, so the dial comes second.
  edits:
    - file: proxy/session.rs
      original: |
        let site = self.proxy.route.dial(&checked).await.map_err(Failure::unreachable)?;
        Ok(if self.say(TUNNEL_OPEN).await { Next::Tunnel(site.stream) } else { Next::Close })
      replacement: |
        self.say(TUNNEL_OPEN).await;
        Ok(self.proxy.route.dial(&checked).await.map_or(Next::Close, |site| Next::Tunnel(site.stream)))

- id: first-request-only
  breaks: DST-10
  why: The check runs when a client connects, as if a connection had one destination.
  edits:
    - file: proxy/session.rs
      original: self.proxy.decide(origin).await?
      replacement: if self.kept.is_some() { self.proxy.unchecked(origin).await } else { self.proxy.decide(origin).await? }
    - *unchecked
    - *forgeries

- id: lookup-before-rules
  breaks: DST-6
  why: The lookup is started early to save time, or to put the address in the log.
  edits:
    - file: proxy/mod.rs
      original: self.policy.admit(origin, self)
      replacement: |
        let admitted = self.policy.admit(origin, self);
        if admitted.is_err() { self.unchecked(origin).await; }
        admitted
    - *unchecked
    - *forgeries

- id: refusal-shows-address
  breaks: HTTP-6
  why: Naming the address makes the message more helpful, to an attacker too.
  edits:
    - file: proxy/mod.rs
      original: *check-answers
      replacement: |
        LAST_ANSWERS.set(format!("{answers:?}"));
        self.policy.check_answers(&name, &answers, self)
    - file: proxy/mod.rs
      append: "thread_local!(static LAST_ANSWERS: std::cell::RefCell<String> = Default::default());"
    - file: proxy/reply.rs
      original: 'format!("{verdict}: {reason}\n{self}\n")'
      replacement: 'format!("{verdict}: {reason}\n{self} {}\n", super::LAST_ANSWERS.take())'

- id: pool-skips-decision
  breaks: DST-10
  why: The check lives in the connector, and a pooled connection needs no connector.
  edits:
    - file: proxy/session.rs
      original: if request.wants_websocket() { return Err(Refusal::Upgrade.into()); }
      replacement: |
        if request.wants_websocket() { return Err(Refusal::Upgrade.into()); }
        if let Some(site) = self.kept.take_if(|site| site.is_for(origin)) { return self.exchange(request, site).await; }
    - file: proxy/forward.rs
      append: |
        impl<S: Stream> SiteConnection<S> {
            pub(super) fn is_for(&self, origin: &Origin) -> bool { self.origin == *origin && self.wire.is_quiet() }
        }

- id: pool-outlives-answer
  breaks: DST-10
  why: Pools are keyed by origin, and know nothing of DNS.
  edits:
    - file: proxy/forward.rs
      original: destination.addresses().iter().any(|checked| checked.get() == self.address)
      replacement: "true"

- id: pool-keyed-by-address
  breaks: DST-10
  why: Once addresses are pinned, the address seems to be the natural key.
  edits:
    - { file: proxy/forward.rs, original: self.origin == *origin, replacement: "true" }

- id: client-host-kept
  breaks: DST-9
  why: The client's own Host field is there already, and usually right.
  edits:
    - file: proxy/forward.rs
      original: request_head(request, origin, &hop)
      replacement: |
        let claimed = String::from_utf8_lossy(request.fields.values("host").next().unwrap_or_default());
        request_head(request, &Origin::of_url(&format!("http://{claimed}")).unwrap_or(origin.clone()), &hop)
