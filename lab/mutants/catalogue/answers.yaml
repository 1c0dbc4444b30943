# Looking names up, and judging what comes back.

- id: first-address-only
  breaks: DST-7
  why: Most lookup calls return one address, and the first is the one that is tried first.
  edits:
    - file: policy/destination.rs
      original: &every-answer answers.iter().any(|&ip| spoils_answer_set(ip, port, policy, here))
      replacement: answers.first().is_some_and(|&ip| spoils_answer_set(ip, port, policy, here))

- id: aaaa-unchecked
  breaks: DST-7
  why: The check was written for IPv4, and IPv6 was added to the dialler later.
  edits:
    - file: policy/destination.rs
      original: *every-answer
      replacement: answers.iter().any(|&ip| ip.is_ipv4() && spoils_answer_set(ip, port, policy, here))

- id: answers-unchecked
  breaks: DST-7
  why: The URL's host was checked already.
  edits:
    - file: policy/destination.rs
      original: if answers.iter().any(|&ip| spoils_answer_set(ip, port, policy, here)) { return Err(Refusal::PrivateDestination); }
      replacement: ""

- id: private-answers-filtered
  breaks: DST-7
  why: Dropping the bad addresses and using the rest seems kinder than refusing.
  edits:
    - file: policy/destination.rs
      original: *every-answer
      replacement: "!answers.is_empty() && answers.iter().all(|&ip| spoils_answer_set(ip, port, policy, here))"
    - file: policy/destination.rs
      original: has_nat64 || address::behind_nat64(ip).is_none()
      replacement: (has_nat64 || address::behind_nat64(ip).is_none()) && !spoils_answer_set(ip, port, policy, here)

- id: truncation-ignored
  breaks: DST-7
  why: A truncated reply still holds addresses, and they work.
  edits:
    - file: net/route/query.rs
      original: if reply.metadata.truncation { reply = over_tcp(host, server, &question).await?; }
      replacement: ""

- id: aliases-not-followed
  breaks: DST-7
  why: To keep out stray records, only those of the name that was asked for are taken.
  edits:
    - file: net/route/query.rs
      original: record.data.ip_addr()
      replacement: record.data.ip_addr().filter(|_| reply.queries.iter().any(|query| query.name == record.name))

- id: half-set-cached
  breaks: DST-7
  why: Whatever was good enough to use seems good enough to keep.
  edits:
    - { file: net/route/resolver.rs, original: v4.is_some() && v6.is_some(), replacement: "true" }

- id: no-retry
  breaks: DST-8
  why: Each server is asked once, and most machines have one.
  edits:
    - { file: net/route/resolver.rs, original: servers.len().max(MIN_TRIES), replacement: servers.len() }

- id: servfail-is-empty
  breaks: DST-8
  why: A reply with no addresses looks the same whatever its code.
  edits:
    - file: net/route/query.rs
      original: "!matches!(code, ResponseCode::NoError | ResponseCode::NXDomain)"
      replacement: "false"

- id: both-families-required
  breaks: DST-8
  why: Joining the two lookups with `?` fails the name when either fails.
  edits:
    - file: net/route/resolver.rs
      original: answers().flat_map(|answer| &answer.addresses).copied().collect()
      replacement: answers().filter(|_| v4.is_some() && v6.is_some()).flat_map(|answer| &answer.addresses).copied().collect()

- id: ttl-ignored
  breaks: DST-10
  why: A fixed lifetime makes the cache simpler and more effective.
  edits:
    - { file: net/route/cache.rs, original: ttl.min(MAX_TTL), replacement: Duration::from_secs(300) }

- id: longest-ttl-wins
  breaks: DST-10
  why: The address record's own TTL seems to be the one that matters.
  edits:
    - file: net/route/query.rs
      original: reply.answers.iter().map(|record| record.ttl).chain(ttl_of_absence).min()
      replacement: reply.answers.iter().map(|record| record.ttl).chain(ttl_of_absence).max()

- id: one-address-pinned
  breaks: DST-9
  why: Pinning is usually described as picking one checked address.
  edits:
    - { file: net/route/mod.rs, original: destination.addresses(), replacement: "&destination.addresses()[..1]" }

- id: addresses-tried-in-series
  breaks: DST-9
  why: A plain loop works as long as dead addresses refuse, and do not just stay silent.
  edits:
    - { file: net/route/dial.rs, original: untried.size_hint().1 == Some(0), replacement: "true" }

- id: hosts-file-ignored
  breaks: DST-7
  why: A resolver that speaks DNS itself no longer goes through the C library.
  edits:
    - { file: net/route/resolver.rs, original: settings.hosts.get(name), replacement: "None::<&Vec<IpAddr>>" }
