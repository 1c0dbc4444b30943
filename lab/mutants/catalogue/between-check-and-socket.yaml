# Faults that the proof types rule out. Most must first forge a proof.

- id: dial-by-name
  breaks: DST-9
  why: The name is checked, and then handed to a connect call that resolves it again.
  edits:
    - file: proxy/admission.rs
      original: &check-answers policy.check_answers(&name, &self.addresses, self)
      replacement: |
        policy.check_answers(&name, &self.addresses, self)?;
        Ok(self.unchecked(origin).await)
    - &unchecked
      file: proxy/admission.rs
      append: |
        impl<H: Host> Admission<'_, H> {
            pub(super) async fn unchecked(&self, origin: &Origin) -> Destination {
                match origin.forge_admission() {
                    Admitted::Checked(destination) => destination,
                    Admitted::Name(name) => name.forge_destination(&self.route().resolve(&name).await),
                }
            }
            /// As an honest mistake would, it logs the addresses that it is about to dial.
            async fn skip_checks(&mut self, origin: &Origin) -> Result<Destination, Refusal> {
                let destination = self.unchecked(origin).await;
                self.addresses = destination.addresses().iter().map(|checked| checked.get().ip()).collect();
                Ok(destination)
            }
        }
    - &forgeries
      file: policy/destination.rs
      append: |
        impl super::Origin {
            pub(crate) fn forge_admission(&self) -> super::Admitted<'_> {
                match &self.site {
                    super::Site::Address(ip) => super::Admitted::Checked(Destination::forge((*ip, self.port).into())),
                    super::Site::Name(name) => super::Admitted::Name(PermittedName { name, port: self.port }),
                }
            }
        }
        impl PermittedName<'_> {
            pub(crate) fn forge_destination(&self, answers: &[IpAddr]) -> Destination {
                Destination::new(answers.iter().map(|&ip| (ip, self.port).into()), None)
            }
        }
        impl Destination {
            pub(crate) fn forge(address: SocketAddr) -> Self {
                Self::new([address], None)
            }
        }

- id: failed-lookup-passes
  breaks: DST-8
  why: A lookup that failed found nothing private, so the connection is left to resolve for itself.
  edits:
    - file: proxy/admission.rs
      original: *check-answers
      replacement: if self.addresses.is_empty() { self.skip_checks(origin).await } else { policy.check_answers(&name, &self.addresses, self) }
    - *unchecked
    - *forgeries

- id: hosts-file-trusted
  breaks: DST-7
  why: The operator wrote the hosts file, so its addresses seem to need no check.
  edits:
    - file: proxy/admission.rs
      original: *check-answers
      replacement: if self.route().lists(name.as_str()) { self.skip_checks(origin).await } else { policy.check_answers(&name, &self.addresses, self) }
    - file: net/route/resolver.rs
      append: |
        impl<H> super::Route<H> {
            pub(crate) fn lists(&self, name: &str) -> bool { matches!(&self.resolver.source, Source::Machine(settings) if settings.hosts.contains_key(name)) }
        }
    - *unchecked
    - *forgeries

- id: lookup-again-on-failure
  breaks: DST-9
  why: The address may have been stale, so the retry starts from the name.
  edits:
    - file: proxy/transfer.rs
      original: unless(self.withdrawn(), dialling).await?
      replacement: |
        match unless(self.withdrawn(), dialling).await? {
            Err(_) => Box::pin(self.decision.revision.route.dial(&self.decision.unchecked(&self.origin).await)).await,
            connected => connected,
        }
    - *unchecked
    - *forgeries

- id: unchecked-connect
  breaks: DST-3
  why: Tunnels take another path through the server than requests do, and the check is on that other path.
  edits:
    - file: proxy/admission.rs
      original: &decide self.decide(origin).await
      replacement: if request.is_connect() { self.skip_checks(origin).await } else { self.decide(origin).await }
    - *unchecked
    - *forgeries

- id: tunnel-confirmed-early
  breaks: DST-9
  why: Some servers hand over the connection only after the 200, so the dial comes second.
  edits:
    - file: proxy/session.rs
      original: transfer.dial().await.inspect_err(|&failure| transfer.note_outcome(Err(failure)))?
      replacement: |
        self.say(TUNNEL_OPEN).await;
        let Ok(site) = transfer.dial().await else { return Ok(Next::Close) };
        return Ok(Next::Tunnel(Box::new(transfer), site.wire))

- id: first-request-only
  breaks: DST-10
  why: The check runs when a client connects, as if a connection had one destination.
  edits:
    - file: proxy/session.rs
      original: &admit "self.admission().admit(request, tunnel.as_ref())"
      replacement: |
        super::admission::IS_LATER_REQUEST.set(self.kept.is_some());
        self.admission().admit(request, tunnel.as_ref())
    - file: proxy/admission.rs
      original: *decide
      replacement: if IS_LATER_REQUEST.take() { self.skip_checks(origin).await } else { self.decide(origin).await }
    - file: proxy/admission.rs
      append: "thread_local!(pub(super) static IS_LATER_REQUEST: std::cell::Cell<bool> = Default::default());"
    - *unchecked
    - *forgeries

- id: lookup-before-rules
  breaks: DST-6
  why: The lookup is started early to save time, or to put the address in the log.
  edits:
    - file: proxy/admission.rs
      original: policy.admit(origin, self.caller(), self)
      replacement: |
        let admitted = policy.admit(origin, self.caller(), self);
        if admitted.is_err() { self.unchecked(origin).await; }
        admitted
    - *unchecked
    - *forgeries

- id: refusal-shows-address
  breaks: HTTP-6
  why: Naming the address makes the message more helpful, to an attacker too.
  edits:
    - file: proxy/admission.rs
      original: *check-answers
      replacement: |
        LAST_ANSWERS.set(format!("{:?}", self.addresses));
        policy.check_answers(&name, &self.addresses, self)
    - file: proxy/admission.rs
      append: "thread_local!(pub(super) static LAST_ANSWERS: std::cell::RefCell<String> = Default::default());"
    - file: proxy/reply.rs
      original: 'format!("{verdict}: {reason}\n{self}\n")'
      replacement: 'format!("{verdict}: {reason}\n{self} {}\n", super::admission::LAST_ANSWERS.take())'

- id: pool-skips-decision
  breaks: DST-10
  why: The check lives in the connector, and a pooled connection needs no connector.
  edits:
    - file: proxy/session.rs
      original: *admit
      replacement: |
        let pooled = self.kept.as_ref().map(|site| site.address_and_origin());
        super::admission::POOLED.set(pooled.filter(|(_, origin)| Ok(origin) == crate::policy::Origin::of_url(&request.target).as_ref()));
        self.admission().admit(request, tunnel.as_ref())
    - file: proxy/admission.rs
      original: *decide
      replacement: |
        let Some((address, _)) = POOLED.take() else { return self.decide(origin).await };
        self.addresses = [address.ip()].into();
        Ok(Destination::forge(address))
    - file: proxy/admission.rs
      append: "thread_local!(pub(super) static POOLED: std::cell::RefCell<Option<(SocketAddr, Origin)>> = Default::default());"
    - file: proxy/forward.rs
      append: |
        impl<S> SiteConnection<S> {
            pub(super) fn address_and_origin(&self) -> (std::net::SocketAddr, Origin) { (self.connected.address, self.purpose.origin()) }
        }
    - file: proxy/transfer.rs
      append: "impl Purpose { pub(super) fn origin(&self) -> Origin { self.origin.clone() } }"
    - *forgeries

- id: pool-outlives-answer
  breaks: DST-10
  why: Pools are keyed by origin, and know nothing of DNS.
  edits:
    - { file: proxy/forward.rs, original: transfer.leads_to(self.connected.address), replacement: "true" }

- id: pool-keyed-by-address
  breaks: DST-10
  why: Once addresses are pinned, the address seems to be the natural key.
  edits:
    - { file: proxy/forward.rs, original: self.purpose == transfer.purpose(), replacement: "true" }

- id: pool-shared-between-grants
  breaks: DST-10
  why: Both grants hold the origin, so sharing seems harmless.
  edits:
    - { file: proxy/transfer.rs, original: self.grant().map(|grant| grant.id.clone()), replacement: None }

- id: client-host-kept
  breaks: DST-9
  why: The client's own Host field is there already, and usually right.
  edits:
    - file: proxy/forward.rs
      original: request_head(request, &self.transfer.origin, &hop)
      replacement: |
        let claimed = String::from_utf8_lossy(request.fields.values("host").next().unwrap_or_default());
        request_head(request, &Origin::of_url(&format!("http://{claimed}")).unwrap_or(self.transfer.origin.clone()), &hop)
