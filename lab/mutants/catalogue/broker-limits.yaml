# The broker's connections, its memory, and the lines of its refusals.

- id: idle-connections-never-cleared
  breaks: CAP-7
  why: They time out by themselves.
  edits:
    - { file: agent/broker/transport/lobby.rs, original: 'self.eviction.notify_waiters();', replacement: '' }

- id: refused-caller-keeps-its-seat
  breaks: CAP-7
  why: Closing early could destroy the refusal before it is read.
  edits:
    - file: agent/broker/transport/mod.rs
      original: 'self.lobby.idle(self.run.host().within(CALLER_TIMEOUT, parting)).await;'
      replacement: 'self.run.host().within(CALLER_TIMEOUT, parting).await;'

- id: busy-broker-refuses
  breaks: CAP-7
  why: That is what 429 is for.
  edits:
    - file: agent/broker/transport/mod.rs
      original: 'self.run.host().within(self.run.wait_limit, self.calls.acquire()).await'
      replacement: 'self.calls.try_acquire().ok().map(Ok)'

- id: answer-size-unlimited
  breaks: CAP-7
  why: The pool limits it anyway.
  edits:
    - { file: agent/broker/memory/pool.rs, original: 'size > self.limit', replacement: 'false' }

- id: calls-wait-for-each-other
  breaks: CAP-7
  why: A semaphore of bytes is the usual way to hold a budget.
  edits:
    - file: agent/broker/memory/pool.rs
      original: 'self.beside_largest() <= allowance.max(before)'
      replacement: '{ let _ = before; size <= old_size || self.sizes.values().sum::<usize>() <= 2 * allowance }'

- id: references-never-freed
  breaks: CAP-7
  why: The actor may still want any of them.
  edits:
    - { file: agent/broker/sources/references.rs, original: 'size > self.capacity', replacement: 'self.held + size > self.capacity' }

- id: oldest-reference-freed
  breaks: CAP-7
  why: First in, first out needs no bookkeeping.
  edits:
    - { file: agent/broker/sources/references.rs, original: 'entry.used = self.last_use;', replacement: '' }

- id: early-refusal-unlogged
  breaks: AUD-1
  why: The decision logs every refusal.
  edits:
    - { file: agent/broker/transport/mod.rs, original: 'self.judge.log_refusal(&attempt, error).await', replacement: 'error' }

- id: page-refusal-unlogged
  breaks: AUD-1
  why: With no body there is no action to log.
  edits:
    - { file: agent/broker/tab/requests.rs, original: 'self.judge.log_refusal(&Attempt::by_page(request), error).await', replacement: 'error.logged()' }

- id: unscreened-origin-logged
  breaks: AUD-2
  why: An origin holds no path and no query.
  edits:
    - file: agent/broker/judge/refusals.rs
      original: 'Origin::of_url(&attempt.url).ok().filter(may_be_logged)'
      replacement: 'Origin::of_url(&attempt.url).ok()'

- id: abandoned-wait-keeps-its-place
  breaks: CAP-6
  why: A request that is being worked on is never evicted, so waits whose callers have gone fill the control socket and keep the operator out.
  edits:
    - { file: access/connections.rs, original: wire.discard_input().await, replacement: self.evicted.wait().await }

- id: stray-byte-hides-callers-close
  breaks: CAP-6
  why: A waiting caller that sends more is taken to be still there, so one with a line end behind its request keeps its place after it has gone.
  edits:
    - file: access/connections.rs
      original: wire.discard_input().await
      replacement: if wire.incoming().has_more().await { self.evicted.wait().await }
