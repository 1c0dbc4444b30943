# Leases, the watchdog and the guard.

- id: no-lease
  breaks: LEA-1
  why: Each gateway has one slot, and there was only one gateway.
  edits:
    - { file: store/lease.rs, original: holder.group != group, replacement: "false" }

- id: lost-swap-taken-for-won
  breaks: LEA-1
  why: An UPDATE that matches no row is not an error.
  edits:
    - file: store/records.rs
      original: &swap "self.with_timeout(self.store.swap(key, reading.version, &value)).await"
      replacement: self.with_timeout(self.store.swap(key, reading.version, &value)).await.map(|_| true)

- id: no-lease-renewal
  breaks: LEA-2
  why: A lease of 45 minutes is longer than any run was expected to be.
  edits:
    - { file: store/lease.rs, original: "!self.keys.is_empty()", replacement: "false" }
    - { file: store/lease.rs, original: store_time + self.length, replacement: store_time + self.length * 9 / 2 }
    - &no-deadline { file: store/lease.rs, original: &deadline asked_at + self.length - self.length / 20, replacement: Duration::from_nanos(u64::MAX) }

- id: failed-renewal-not-retried
  breaks: LEA-2
  why: The next regular renewal will do, and there are three to a lease.
  edits:
    - { file: store/lease.rs, original: self.length / 120, replacement: self.length * 3 / 10 }

- id: guard-not-told-of-renewal
  breaks: LEA-2
  why: No test ran for longer than the first lease.
  edits:
    - { file: store/lease.rs, original: renewed(self.term.until()).await, replacement: () }

- id: expiry-by-own-calendar
  breaks: LEA-1
  why: All machines run NTP.
  edits:
    - file: store/records.rs
      original: change(&mut record, reading.now)?
      replacement: change(&mut record, self.host.date().duration_since(std::time::UNIX_EPOCH).unwrap_or_default())?

- id: no-watchdog
  breaks: LEA-3
  why: Renewals are retried until they work.
  edits: [*no-deadline]

- id: watchdog-at-expiry
  breaks: LEA-3
  why: The lease is good until it expires.
  edits:
    - { file: store/lease.rs, original: *deadline, replacement: asked_at + self.length }

- id: lease-counted-from-answer
  breaks: LEA-3
  why: The lease begins when the call returns.
  edits:
    - file: store/lease.rs
      original: self.term.until().min(self.deadline(asked_at))
      replacement: self.term.until().min(self.deadline(self.host.system().uptime()))

- id: renewal-counted-from-answer
  breaks: LEA-3
  why: A renewal resets the timer.
  edits:
    - { file: store/lease.rs, original: self.term.set(self.deadline(asked_at)), replacement: self.term.set(self.deadline(self.host.system().uptime())) }

- id: guard-has-no-deadline
  breaks: LEA-3
  why: The gateway has the watchdog, and the guard sees if it dies. A frozen process does neither.
  edits:
    - file: net/tailscale/guard.rs
      original: self.host.system().sleep_until_uptime(self.until)
      replacement: self.host.system().sleep_until_uptime(Duration::from_nanos(u64::MAX))

- id: guard-outlives-gateway
  breaks: LEA-3
  why: The deadline will come anyway, and an error on the line may pass.
  edits:
    - file: net/tailscale/guard.rs
      original: unless(lapse, receive(&self.gateway, &mut self.unread)).await
      replacement: |
        match unless(lapse, receive(&self.gateway, &mut self.unread)).await {
            Ok(None) => Err(self.host.system().sleep_until_uptime(self.until).await),
            other => other,
        }

- id: guard-leaves-keys
  breaks: TUN-5
  why: The gateway made the folder, so the gateway removes it.
  edits:
    - { file: net/tailscale/guard.rs, original: host.system().remove_folder(folder), replacement: "Ok::<(), std::io::Error>(())" }

- id: relay-waits-for-watchdog
  breaks: LEA-3
  why: The watchdog's timer is due, so it will surely run first.
  edits:
    - { file: access/binding.rs, original: self.cut.is_set() || self.term.has_lapsed(host), replacement: self.cut.is_set() }

- id: no-fencing
  breaks: LEA-4
  why: Only the holder ever saves.
  edits:
    - file: store/lease.rs
      original: own.map(|own| change(record, own, now)).ok_or(LeaseError::Fenced)
      replacement: own.or((!record.holders.is_empty()).then_some(0)).map(|own| change(record, own, now)).ok_or(LeaseError::Fenced)

- id: release-unfenced
  breaks: LEA-4
  why: A release clears the lease.
  edits:
    - { file: store/lease.rs, original: "record.holders.retain(|holder| holder.token != self.token)", replacement: record.holders.clear() }

- id: fenced-renewal-ignored
  breaks: LEA-4
  why: A renewal that fails is retried, whatever the reason.
  edits:
    - { file: store/lease.rs, original: self.term.set(Duration::ZERO), replacement: () }

- id: state-read-before-lease
  breaks: LEA-4
  why: The route has just been read, to find out whether it needs a lease.
  edits:
    - file: run/attempt.rs
      original: resources.lease_route(&self.id).await.map(Some)
      replacement: resources.lease_route(&self.id).await.map(|_| route)

- id: lease-never-released
  breaks: LEA-5
  why: It expires by itself.
  edits:
    - { file: store/lease.rs, original: self.keys.iter().rev(), replacement: "self.keys[..0].iter().rev()" }

- id: lease-never-expires
  breaks: LEA-5
  why: Whoever takes a lease releases it.
  edits:
    - { file: store/lease.rs, original: "now >= Duration::from_millis(self.expires_ms)", replacement: "false" }

- id: dead-holder-waited-for
  breaks: LEA-5
  why: A lease expires by itself, and ten minutes seem short.
  edits:
    - { file: store/lease.rs, original: holder.is_dead(liveness), replacement: "false" }

- id: living-holder-taken-for-dead
  breaks: LEA-5
  why: A gateway has one slot, so any other holder on its machine must be from before a crash.
  edits:
    - { file: store/liveness.rs, original: probe.is_locked, replacement: "false" }

- id: daemon-holds-no-lock
  breaks: LEA-5
  why: The daemon dies with its gateway, so the gateway's death is proof enough.
  edits:
    - { file: net/tailscale/mod.rs, original: "host.system().start_with_lock(program, lock)", replacement: host.system().start(program) }

- id: other-boot-taken-for-reboot
  breaks: LEA-5
  why: It is the same file under another boot id, so the machine must have been restarted.
  edits:
    - { file: store/liveness.rs, original: &local self.store_file.is_some(), replacement: "true" }

- id: reboot-proves-nothing
  breaks: LEA-5
  why: Another boot id is another machine.
  edits:
    - { file: store/liveness.rs, original: *local, replacement: "false" }

- id: same-kernel-taken-for-same-file
  breaks: LEA-5
  why: The boot id and the inode agree, and containers did not come to mind.
  edits:
    - { file: store/liveness.rs, original: ours.device == theirs.device, replacement: "true" }

- id: holder-unnamed
  breaks: LEA-5
  why: The token tells holders apart.
  edits:
    - { file: store/lease.rs, original: Some(self.name.clone()), replacement: None }

- id: release-not-retried
  breaks: LEA-5
  why: It is repeated in the background, and a gateway that exits did not come to mind.
  edits:
    - file: run/resources.rs
      original: retry_within(self.host(), STORE_TIMEOUT, attempt).await
      replacement: self.host().within(STORE_TIMEOUT, attempt()).await.and_then(Result::ok)

- id: release-given-up
  breaks: LEA-5
  why: It has been tried for five seconds, and there is a warning.
  edits:
    - { file: run/resources.rs, original: "self.runs.release_later(release, self.settings.lease)", replacement: () }

- id: release-before-exit
  breaks: LEA-5
  why: The state is saved, and a waiting run can start sooner.
  edits:
    - file: run/resources.rs
      original: self.cut_egress().await; self.save_or_log_out(&mut report).await; self.stop_daemon(&mut report).await; self.release(&mut report).await; self.stop_browser(&mut report).await;
      replacement: self.cut_egress().await; self.save_or_log_out(&mut report).await; self.release(&mut report).await; self.stop_daemon(&mut report).await; self.stop_browser(&mut report).await;

- id: sigterm-trusted
  breaks: LEA-5
  why: The daemon always exits within milliseconds of it.
  edits:
    - file: run/resources.rs
      original: self.while_leased(STEP_TIMEOUT, gently).await.is_none()
      replacement: self.while_leased(STEP_TIMEOUT, gently).await; false
    - file: net/tailscale/mod.rs
      original: self.guard.kill(); self.host.within(GUARD_TIMEOUT, self.guard.exited()).await;
      replacement: ();

- id: guard-trusted-to-answer
  breaks: LEA-5
  why: The guard is a few lines long, and nothing in it can hang.
  edits:
    - { file: net/tailscale/mod.rs, original: "self.host.within(GUARD_TIMEOUT, self.ended()).await.is_none()", replacement: "false" }

- id: kill-taken-for-exit
  breaks: LEA-5
  why: SIGKILL cannot be ignored.
  edits:
    - { file: run/resources.rs, original: "self.host().within(STEP_TIMEOUT, daemon.ended()).await.is_none()", replacement: "false" }

- id: unknown-write-taken-for-success
  breaks: LEA-6
  why: The request was sent, and only the answer is missing.
  edits:
    - { file: store/records.rs, original: *swap, replacement: "self.with_timeout(self.store.swap(key, reading.version, &value)).await.or(Ok::<_, StoreError>(true))" }

- id: unknown-write-taken-for-failure
  breaks: LEA-6
  why: An error means that it did not happen.
  edits:
    - { file: store/records.rs, original: unknown_outcomes < MAX_UNKNOWN_OUTCOMES, replacement: "false" }

- id: own-lease-taken-for-another
  breaks: LEA-6
  why: A lease that is there already must be someone else's.
  edits:
    - { file: store/lease.rs, original: "record.holders.retain(|earlier| earlier.token != self.token)", replacement: () }
    - { file: store/lease.rs, original: holder.group != group, replacement: holder.group != group || shared_with.is_none() }

- id: release-only-if-seen
  breaks: LEA-6
  why: There is no need to write when the record shows no lease of ours.
  edits:
    - file: store/lease.rs
      original: records.update(key, leave).await.and(outcome)
      replacement: |
        let seen: Leased<Value> = records.read(key).await?;
        if seen.holders.is_empty() { outcome } else { records.update(key, leave).await.and(outcome) }

- id: profile-not-leased
  breaks: RUN-4
  why: A sign-in route serves one run at a time, which seems to cover it.
  edits:
    - { file: run/attempt.rs, original: "&self.run.request.profile", replacement: "&None::<Name>" }

- id: profile-never-shared
  breaks: RUN-4
  why: It is the same lease as a route's.
  edits:
    - { file: run/attempt.rs, original: &sharers "route.as_ref().map(StoredRoute::identity)", replacement: None }

- id: route-known-by-name-alone
  breaks: RUN-4
  why: Names are unique among an owner's routes.
  edits:
    - { file: run/attempt.rs, original: *sharers, replacement: "route.as_ref().map(|_| name.to_string())" }

- id: direct-routes-taken-for-one
  breaks: RUN-4
  why: They have the same name.
  edits:
    - { file: run/attempt.rs, original: *sharers, replacement: Some(name.to_string()) }

- id: stuck-sign-in-keeps-keys
  breaks: TUN-5
  why: The sign-in is over, and its teardown has done what it could.
  edits:
    - { file: run/sign_in.rs, original: stuck.clean_up().await, replacement: drop(stuck) }

- id: full-backlog-taken-for-exit
  breaks: RTE-3
  why: A socket that cannot be reached has no daemon behind it.
  edits:
    - { file: net/tailscale/api.rs, original: error.kind() == io::ErrorKind::WouldBlock, replacement: error.kind() == io::ErrorKind::Interrupted }
