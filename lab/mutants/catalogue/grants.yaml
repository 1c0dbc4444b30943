# What a grant holds, how it ends, and its budget.

- id: grant-matched-by-host
  breaks: CAP-1
  why: People think of a grant as a list of sites.
  edits:
    - file: policy/mod.rs
      original: granted.contains(origin)
      replacement: granted.iter().any(|listed| listed.site == origin.site)

- id: grant-overrides-allow-list
  breaks: CAP-1
  why: A grant is the more specific permission.
  edits:
    - { file: policy/mod.rs, original: "!allow.allows(origin)", replacement: "caller.granted.is_none() && !allow.allows(origin)" }

- id: grant-secret-unchecked
  breaks: CAP-1
  why: The id is random too, though it is in every log line.
  edits:
    - { file: access/grant.rs, original: grant.secret.as_bytes().ct_eq(secret.as_bytes()).into(), replacement: "true" }

- id: missing-grant-is-anonymous
  breaks: CAP-1
  why: The grant is checked if there is one.
  edits:
    - { file: proxy/admission.rs, original: Err(Refusal::GrantRequired), replacement: Ok(None) }

- id: unknown-grant-is-anonymous
  breaks: CAP-1
  why: A login that proves nothing is treated like none.
  edits:
    - file: proxy/admission.rs
      original: grant.map(Some).ok_or(Refusal::GrantUnknown)
      replacement: Ok(grant)

- id: grant-lifetime-unbounded
  breaks: CAP-1
  why: The command-line tool checks the bounds, and the socket trusts it.
  edits:
    - { file: access/grant.rs, original: LIFETIME_SECONDS.contains(&seconds), replacement: "true" }

- id: grant-origins-uncounted
  breaks: CAP-1
  why: Only an empty list looks like a mistake.
  edits:
    - { file: access/grant.rs, original: "!ORIGINS.contains(&terms.origins.len())", replacement: terms.origins.is_empty() }

- id: grant-takes-any-url
  breaks: CAP-1
  why: A URL's origin is easy to take, and the path that was meant to narrow it is silently lost.
  edits:
    - { file: access/grant.rs, original: Origin::exactly(text), replacement: Origin::of_url(text).ok() }

- id: grants-issued-while-off
  breaks: CAP-1
  why: Issuing one seems harmless, though it then confines nobody.
  edits:
    - { file: control/proxy_paths.rs, original: 'revision.grants == GrantMode::Off', replacement: 'false' }

- id: grant-never-expires
  breaks: CAP-2
  why: Old grants are swept from the table, and that is taken for expiry.
  edits:
    - { file: access/grant.rs, original: now + lifetime, replacement: now + REMEMBERED_FOR }

- id: revocation-only-forgets
  breaks: CAP-2
  why: Taking the grant out of the table stops new requests, and seems to be all there is to it.
  edits:
    - { file: control/proxy_paths.rs, original: 'grant.revoke();', replacement: 'state.grants.forget(id);' }
    - { file: access/grant.rs, append: 'impl Grants { pub(crate) fn forget(&self, id: &str) { self.0.write().unwrap().by_id.remove(id); } }' }

- id: revocation-wakes-nobody
  breaks: CAP-2
  why: Every transfer checks the flag, but an idle one checks nothing.
  edits:
    - { file: access/grant.rs, original: self.ending.notify_waiters();, replacement: "" }

- id: expiry-noticed-late
  breaks: CAP-2
  why: Expiry is compared with the clock whenever bytes move, so no timer seems needed.
  edits:
    - { file: access/grant.rs, original: "host.until(self.expires, ending).await;", replacement: ending.await; }

- id: idle-connection-outlives-grant
  breaks: CAP-2
  why: Between requests a connection belongs to no grant.
  edits:
    - { file: proxy/session.rs, original: transfer.grant().cloned(), replacement: None }

- id: dial-ignores-revocation
  breaks: CAP-2
  why: The grant was checked a moment ago, before the lookup.
  edits:
    - { file: proxy/transfer.rs, original: "unless(self.withdrawn(), dialling).await?", replacement: dialling.await }

- id: downloads-not-charged
  breaks: CAP-4
  why: The budget is thought of as a limit on what can leak out.
  edits:
    - file: proxy/transfer.rs
      original: &charge grant.charge(bytes as u64);
      replacement: if direction == Direction::ToSite { grant.charge(bytes as u64); }

- id: uploads-not-charged
  breaks: CAP-4
  why: Size limits are usually on responses.
  edits:
    - file: proxy/transfer.rs
      original: *charge
      replacement: if direction == Direction::FromSite { grant.charge(bytes as u64); }

- id: budget-per-connection
  breaks: CAP-4
  why: Each connection counts its own bytes, and compares them with the limit.
  edits:
    - file: proxy/transfer.rs
      original: *charge
      replacement: if counter.load(Relaxed) > self.limits().grant_bytes { grant.charge(u64::MAX / 2); }

- id: cut-upload-closed-gently
  breaks: CAP-2
  why: Dropping a socket closes it, and the kernel then delivers all that it holds.
  edits:
    - { file: proxy/session.rs, original: "site.reset();", replacement: "drop(site);" }

- id: local-exception-widens-grant
  breaks: CAP-1
  why: The owner matches, so the grant's own origins seem beside the point.
  edits:
    - file: policy/mod.rs
      original: caller.granted.is_some_and(|granted| !granted.contains(origin))
      replacement: caller.granted.is_some_and(|granted| !granted.contains(origin)) && self.local.is_empty()

- id: lookup-outlives-grant
  breaks: CAP-2
  why: The grant is checked again before the dial.
  edits:
    - file: proxy/admission.rs
      original: self.grant.as_ref().map(|grant| grant.ended(&self.state.host))
      replacement: None

- id: slow-head-keeps-spare-socket
  breaks: CAP-2
  why: A head arrives in one go, and its request then decides what becomes of the socket.
  edits:
    - file: proxy/session.rs
      original: either_ended(host, &self.grant, &self.run).await; self.kept = None;
      replacement: either_ended(host, &self.grant, &self.run).await;

- id: spare-socket-outlives-grant
  breaks: CAP-2
  why: The next request decides what becomes of it.
  edits:
    - file: proxy/session.rs
      original: 'either_ended(&self.state.host, &self.grant, &self.run).await;'
      replacement: 'std::future::pending::<()>().await;'
