# The machine's resolver settings, and lookups that requests share.

- id: bare-refusal-is-stray
  breaks: DST-8
  why: A reply that does not repeat the question looks forged.
  edits:
    - { file: net/route/query.rs, original: reply.queries.is_empty(), replacement: "false" }

- id: referral-is-empty
  breaks: DST-8
  why: It has no error and no address, just like the answer for a name without one.
  edits:
    - { file: net/route/query.rs, original: "!metadata.recursion_available", replacement: "false" }

- id: no-aaaa-ignored
  breaks: DST-8
  why: Both families must be judged, so both are always asked for.
  edits:
    - { file: net/route/settings.rs, original: config.no_aaaa, replacement: "false" }

- id: use-vc-ignored
  breaks: DST-7
  why: TCP is only for truncated replies.
  edits:
    - { file: net/route/settings.rs, original: config.use_vc, replacement: "false" }

- id: proxy-name-not-searched
  breaks: RTE-1
  why: The gateway does not use the search list.
  edits:
    - { file: net/route/mod.rs, original: self.resolver.search(name).await, replacement: self.resolver.resolve(name).await }

- id: request-name-searched
  breaks: DST-9
  why: Every other program on the machine completes names in this way.
  edits:
    - file: net/route/mod.rs
      original: self.resolver.resolve(name.as_str()).await
      replacement: self.resolver.search(name.as_str()).await

- id: lookups-not-shared
  breaks: DST-10
  why: The cache already spares the resolver.
  edits:
    - { file: net/route/pending.rs, original: expiry.is_after(now), replacement: "false" }

- id: shared-answer-outlives-ttl
  breaks: DST-10
  why: A lookup that is still in progress cannot be stale.
  edits:
    - { file: net/route/pending.rs, original: expiry.is_after(now), replacement: "true" }

- id: lookup-outlives-requests
  breaks: DST-10
  why: With a task of its own, a lookup does not depend on the request that began it.
  edits:
    - file: net/route/resolver.rs
      original: self.ask_servers(settings, name, kind).await
      replacement: |
        let own = Self::new(self.host.clone(), Source::Machine(ResolverSettings::read(&self.host).ok()?));
        let settings = ResolverSettings::read(&self.host).ok()?;
        let name = name.to_owned();
        let (sender, answer) = tokio::sync::oneshot::channel();
        self.host.spawn(async move { let _ = sender.send(own.ask_servers(&settings, &name, kind).await); });
        answer.await.ok()?

- id: lookups-shared-by-routes
  breaks: DST-10
  why: One table for the process is simpler, and a lookup in progress is no cache.
  edits:
    - file: net/route/resolver.rs
      append: "thread_local!(static PENDING: Pending = Pending::default());"
    - file: net/route/resolver.rs
      original: self.pending.join(name, self.host.now())
      replacement: PENDING.with(|pending| pending.join(name, self.host.now()))
