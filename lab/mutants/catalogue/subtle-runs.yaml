# Subtle mistakes that a model wrote without sight of the lab. Most are left to the generated corpus.

- id: release-reports-last-key-only
  breaks: LEA-5
  why: Each key's result overwrites the one before, so a failed release of the route is forgotten when the profile's succeeds, and is never tried again.
  edits:
    - file: store/lease.rs
      original: |
        records.update(key, leave).await.and(outcome)
      replacement: |
        records.update(key, leave).await.map(drop)

- id: terminate-extends-guard-deadline
  breaks: LEA-3
  why: A daemon that was asked to stop is given a minute to write its state, so one that ignores SIGTERM outlives the lease if the gateway freezes during teardown.
  edits:
    - file: net/tailscale/guard.rs
      original: |
        daemon.terminate()
      replacement: |
        {
            daemon.terminate();
            self.until += Duration::from_secs(60);
        }

- id: quote-cut-before-hiding
  breaks: AUD-2
  why: A long message is cut first to save work, so a secret without a known prefix that lies across the cut no longer matches, and its start is shown and stored.
  edits:
    - file: net/tailscale/quote.rs
      original: |
        text.to_owned()
      replacement: |
        text.chars().take(MAX_QUOTE_LEN + 1).collect::<String>()

- id: later-attempts-share-a-holder
  breaks: LEA-4
  why: There is only one retry, so the id tells just the first attempt from the rest, and the retry's late release ends the profile lease of the fallback.
  edits:
    - file: run/life.rs
      original: |
        locked(&self.record).failures.len() as u64
      replacement: |
        u64::from(!locked(&self.record).failures.is_empty())

- id: no-device-means-log-out
  breaks: TUN-5
  why: Having no kept device is taken to mean an OAuth node, so a sign-in of a known device that fails or is interrupted logs it out and spoils its stored keys.
  edits:
    - { file: run/resources.rs, original: '!self.is_ephemeral.is_set()', replacement: 'self.device.get().is_some()' }

- id: route-secret-is-trimmed
  breaks: RTE-1
  why: A pasted secret is trimmed before it is sealed, so a proxy password that starts or ends with a space is stored wrong and the route never works.
  edits:
    - { file: run/routes/mod.rs, original: 'secret.as_bytes()', replacement: 'secret.trim().as_bytes()' }

- id: occupant-is-first-to-expire
  breaks: RUN-2
  why: The holder that is named is the one that ends soonest, so with several sharers of a profile the message gives a time after which it is still busy.
  edits:
  - file: store/lease.rs
    original: |
      holders.max_by_key(|holder| holder.expires_ms)
    replacement: |
      holders.min_by_key(|holder| holder.expires_ms)

- id: exclusive-take-locks-afresh
  breaks: LEA-5
  why: An exclusive lease always takes a fresh lock, which collides with the one that the run took for its profile, so both are lost and the live run looks dead to whoever wants that profile.
  edits:
  - file: store/lease.rs
    original: |
      self.lock.is_none()
    replacement: |
      self.lock.is_none() || shared_with.is_none()

- id: renewal-succeeds-if-any-key-does
  breaks: LEA-3
  why: Every lease is tried even if one fails, and only the last outcome is kept, so a run whose profile lease could not be renewed extends its term and stays live after that lease has expired.
  edits:
  - file: store/lease.rs
    original: |
      for key in &self.keys { self.as_holder(key, |record: &mut Leased<Value>, own, now| { record.holders[own].expires_ms = self.expiry(now); }) .await?; }
    replacement: |
      {
          let mut last: Result<(), LeaseError> = Ok(());
          for key in &self.keys {
              last = self.as_holder(key, |record: &mut Leased<Value>, own, now| {
                  record.holders[own].expires_ms = self.expiry(now);
              }).await;
          }
          last?;
      }

- id: repeated-swap-takes-loss-for-own
  breaks: LEA-6
  why: A swap of unknown outcome is simply sent again, and any definite answer counts as success because the first must have landed, so when a rival wrote in between both hold the lease.
  edits:
  - file: store/records.rs
    original: |
      self.with_timeout(self.store.swap(key, reading.version, &value)).await
    replacement: |
      (match self.with_timeout(self.store.swap(key, reading.version, &value)).await {
          Err(_) => self.with_timeout(self.store.swap(key, reading.version, &value)).await.map(|_| true),
          known => known,
      })

- id: missing-lock-file-proves-death
  breaks: LEA-1
  why: A lock file that does not exist is taken to mean that nobody holds a lock, so route remove on another machine, which has made none yet, evicts a live holder.
  edits:
  - file: store/liveness.rs
    original: |
      probe.is_ok_and(|probe| self.is_same_file(&probe.file, &holder.file) && !probe.is_locked)
    replacement: |
      match probe {
          Ok(probe) => self.is_same_file(&probe.file, &holder.file) && !probe.is_locked,
          Err(error) => error.kind() == io::ErrorKind::NotFound,
      }

- id: binary-key-is-trimmed
  breaks: VLT-1
  why: The key is trimmed as bytes whether or not it is text, so a binary master key that begins or ends with a white-space byte is too short or opens nothing that it sealed before.
  edits:
  - file: store/vault.rs
    original: |
      str::from_utf8(secret) .map_or(secret, |text| text.trim_start_matches('\u{feff}').trim().as_bytes())
    replacement: |
      str::from_utf8(secret).map_or(secret.trim_ascii(), |text| text.trim_start_matches('\u{feff}').trim().as_bytes())

- id: key-length-counts-characters
  breaks: VLT-1
  why: The minimum length is counted in characters of the lossy text, so 32 random bytes, some of which form one character, are refused as too short.
  edits:
  - file: store/vault.rs
    original: |
      secret.len() < MIN_KEY_LEN
    replacement: |
      String::from_utf8_lossy(secret).chars().count() < MIN_KEY_LEN

- id: unlock-makes-missing-key
  breaks: VLT-1
  why: Making the usual key moves into unlock, so when the file is missing a run silently makes a new one, and fails as misconfigured with a wrong key in the place of the one to restore.
  edits:
  - file: store/vault.rs
    original: |
      read(host.system().data_folder()?.join(DEFAULT_FILE)).await?
    replacement: |
      {
          Self::make_usual_key(host)?;
          read(host.system().data_folder()?.join(DEFAULT_FILE)).await?
      }

- id: shared-name-prefers-online-peer
  breaks: TUN-3
  why: To be helpful about stale duplicates, a shared name picks the only peer that is online, so while the real exit node sleeps the run leaves by its namesake.
  edits:
  - file: net/tailscale/status.rs
    original: |
      match (named.next(), named.next()) { (Some(peer), None) => Ok(peer), (Some(_), Some(_)) => Err(NoMatch::Shared), (None, _) => Err(NoMatch::Missing), }
    replacement: |
      match (named.next(), named.next()) {
          (Some(peer), None) => Ok(peer),
          (Some(one), Some(other)) if one.online != other.online => Ok(if one.online { one } else { other }),
          (Some(_), Some(_)) => Err(NoMatch::Shared),
          (None, _) => Err(NoMatch::Missing),
      }

- id: peer-has-first-address-only
  breaks: TUN-3
  why: A peer's address is taken to be the first in its list, so an exit node that is named by its IPv6 Tailscale address is never found.
  edits:
  - file: net/tailscale/status.rs
    original: |
      self.addresses.iter().flatten().any(|&own| own == ip)
    replacement: |
      self.addresses.iter().flatten().next() == Some(&ip)

- id: retry-date-by-own-clock
  breaks: RUN-2
  why: The later of the two clocks is used so as not to wait too long, so on a machine whose clock is ahead a Retry-After date is cut short or ignored.
  edits:
  - file: net/tailscale/keys.rs
    original: |
      sent.unwrap_or(now)
    replacement: |
      sent.map_or(now, |sent| sent.max(now))

- id: token-throttling-is-rejection
  breaks: RUN-2
  why: All client errors of the token request that ask for no pause are folded into one range, so a bare 429 or 408 is auth_failed, is not retried, and tells the user to add the route again.
  edits:
  - file: net/tailscale/keys.rs
    original: |
      match answer.status { 200 => self.secret_in(&answer.body["access_token"])?, 400 | 401 | 403 => return Err(self.quoting(&answer, "", self.rejected())), _ => return Err(self.quoting(&answer, "", self.failed_with(&answer))), }
    replacement: |
      match answer.status {
          200 => self.secret_in(&answer.body["access_token"])?,
          400..=499 if answer.retry_after.is_none() => return Err(self.quoting(&answer, "", self.rejected())),
          _ => return Err(self.quoting(&answer, "", self.failed_with(&answer))),
      }

- id: guard-leaves-after-news
  breaks: TUN-5
  why: The guard waits for just one more order, so the Terminate of a teardown after a daemon's crash makes it remove the folder before the last keys are saved.
  edits:
  - file: net/tailscale/guard.rs
    original: |
      while guard.next_command().await.is_some() {}
    replacement: |
      { let _ = guard.next_command().await; }

- id: guard-news-is-proof-of-exit
  breaks: LEA-5
  why: The socket is polled only if the guard went without a word, so when a wrapper script exits and its daemon lives on, the lease is released under a running daemon.
  edits:
  - file: net/tailscale/mod.rs
    original: |
      self.api.is_listening().await
    replacement: |
      report.is_none() && self.api.is_listening().await

- id: lockout-only-in-first-line
  breaks: RUN-2
  why: Only the first line of the health report is taken for the cause, so a locked-out node with another warning before it gets a passing failure and a retry instead of misconfigured.
  edits:
  - file: net/tailscale/health.rs
    original: |
      self.health().any(|line| line.contains(LOCKED_OUT))
    replacement: |
      self.health().next().is_some_and(|line| line.contains(LOCKED_OUT))

- id: lookup-shares-start-limit
  breaks: RUN-6
  why: The lookup is also held to the start's deadline, so after a slow join it gets little or no time and the run takes the wrong time zone.
  edits:
    - file: run/attempt.rs
      original: 'self.host().within(LOCATE_TIMEOUT, lookup).await'
      replacement: 'self.host().until(self.limit.min(self.host().now() + LOCATE_TIMEOUT), lookup).await'

- id: fallback-origin-from-request
  breaks: RUN-3
  why: The route that failed is read from the request, so a run on the owner's only route falls back with no fell_back_from in its record.
  edits:
    - { file: run/life.rs, original: 'record.fell_back_from = failed;', replacement: 'record.fell_back_from = run.request.route.clone();' }

- id: record-keyed-by-run-id
  breaks: RUN-3
  why: The record's key ends in the readable id instead of the token, so two gateways whose schedule starts the same id at the same instant overwrite each other's record.
  edits:
  - file: run/life.rs
    original: |
      format!("{}{}/{}", record::PREFIX, self.record().requested, self.token)
    replacement: |
      format!("{}{}/{}", record::PREFIX, self.record().requested, self.id)

- id: stuck-slot-kept-only-if-started
  breaks: RTE-3
  why: A run that never started gives the slot back regardless, so the next run starts its daemon beside one that would not die.
  edits:
    - { file: run/life.rs, original: 'hold.stuck.is_none()', replacement: 'hold.stuck.is_none() || run.record().started.is_none()' }

- id: only-route-by-owner-prefix
  breaks: RTE-3
  why: The owner's routes are listed by key prefix without the closing slash, so the routes of an owner whose name begins the same make the default ambiguous or name a route that is not theirs.
  edits:
    - { file: run/routes/mod.rs, original: 'route.id.owner == *owner', replacement: 'route.id.key().starts_with(&format!("{}{}", RouteId::PREFIX, owner))' }

- id: key-check-stops-at-first-route
  breaks: VLT-1
  why: One route is thought enough to check the master key, so when the first has no secret a new secret is sealed under a different or fresh key from the rest.
  edits:
    - file: run/keyring.rs
      original: 'self.routes.list().await?'
      replacement: 'self.routes.list().await?.into_iter().take(1).collect::<Vec<StoredRoute>>()'

- id: bad-owner-means-anonymous
  breaks: RTE-3
  why: An unusable owner is treated as none, so a request with an empty or mistyped owner stops the run or removes the route or profile of anonymous.
  edits:
    - { file: control/run_paths.rs, original: 'name(&value)?', replacement: 'name(&value).unwrap_or_default()' }

- id: single-dash-switch-passes
  breaks: BRW-1
  why: Switches are assumed to have two dashes, but Chromium takes -no-proxy-server too and then goes around the gateway.
  edits:
  - file: config/runs.rs
    original: |
      node.text()?.trim().trim_start_matches('-')
    replacement: |
      node.text()?.trim().trim_start_matches("--")

- id: connection-string-becomes-file
  breaks: LEA-1
  why: A URL is known by its colon, so host=db dbname=egress or an unexpanded variable becomes a local SQLite file and machines no longer share leases.
  edits:
  - file: config/runs.rs
    original: |
      node.text()?.contains([':', '=', '$'])
    replacement: |
      node.text()?.contains(':')

- id: saved-state-read-again
  breaks: TUN-5
  why: "What counts as saved is read from the daemon's file after the write, so keys that changed while the store was writing are taken for saved and are lost."
  edits:
    - file: run/resources.rs
      original: |
        *locked(&device.saved) = Some(state);
      replacement: |
        *locked(&device.saved) = Some(SecretSlice::from(daemon.state()?));

- id: locale-whole-or-nothing
  breaks: RUN-6
  why: "The merge is simplified to one fallback, so a lookup that names a time zone and no language drops the route's configured language."
  edits:
    - file: run/attempt.rs
      original: |
        self.locate(binding).await.unwrap_or_default().or(route.locale)
      replacement: |
        self.locate(binding).await.unwrap_or(route.locale)

- id: conflict-after-unknown-is-own-write
  breaks: LEA-6
  why: "A conflict after a write of unknown outcome is taken for that write landing late, so when it was a rival's write both believe that they hold the lease."
  edits:
    - file: store/records.rs
      original: |
        match self.with_timeout(self.store.swap(key, reading.version, &value)).await {
            Ok(true) => return Ok(record),
            Ok(false) => {}
            Err(_) if unknown_outcomes < MAX_UNKNOWN_OUTCOMES => unknown_outcomes += 1,
            Err(error) => return Err(error.into()),
        }
      replacement: |
        match self.with_timeout(self.store.swap(key, reading.version, &value)).await {
            Ok(true) => return Ok(record),
            Ok(false) if unknown_outcomes > 0 => return Ok(record),
            Ok(false) => {}
            Err(_) if unknown_outcomes < MAX_UNKNOWN_OUTCOMES => unknown_outcomes += 1,
            Err(error) => return Err(error.into()),
        }

- id: nonce-from-its-place
  breaks: VLT-1
  why: A nonce is derived from what the secret belongs to, so it looks random and repeats when that secret is sealed again.
  edits:
  - file: store/vault.rs
    original: |
      std::array::from_fn(|_| host.random() as u8)
    replacement: |
      std::array::from_fn(|at| ring::digest::digest(&ring::digest::SHA256, [place.owner, place.name, place.service].concat().as_bytes()).as_ref()[at])
