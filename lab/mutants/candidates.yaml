# Model-written from src/ and the manual, without sight of the lab. They are not woven in: copy the file
# to catalogue/ to try them. These survive, and show what the generator and the model still lack:
#   refusal-allowance-accrues-without-cap
#   placed-connection-stays-provisional
#   tunnelled-post-sent-twice
#   release-reports-last-key-only
#   terminate-extends-guard-deadline
#   quote-cut-before-hiding
#   later-attempts-share-a-holder
#   no-device-means-log-out
#   digest-covers-shown-body-only
#   produce-takes-reader-sources
#   null-origin-counts-as-own
#   click-forgets-filled-form
#   chunk-overlap-is-capped
#   page-change-wakes-one-connection
#   nested-secret-shortens-span
#   reload-checks-openness-only-for-clients
#   cookie-import-drops-siblings
#   new-login-page-loses-totp
#   answered-control-connection-gets-grace
#   config-error-masks-to-first-at
#   route-secret-is-trimmed
#   clients-option-yields-to-file

- id: session-keeps-first-grant
  breaks: CAP-2
  why: To stop a later request from clearing it, a connection remembers its first grant, so the site connection kept for a second grant stays open when that grant is revoked.
  edits:
    - file: proxy/session.rs
      original: |
        passage.grant().cloned()
      replacement: |
        self.grant.clone().or_else(|| passage.grant().cloned())

- id: reload-only-extends-local-exception
  breaks: DST-11
  why: Written with renewals in mind, it keeps the later expiry, so an open tunnel outlives a local exception that a reload has shortened.
  edits:
    - file: proxy/passage.rs
      original: |
        local_until = until
      replacement: |
        local_until = until.max(local_until)

- id: reload-judges-first-answer-only
  breaks: DST-12
  why: An open transfer uses one address, so only the first answer is judged again at a reload, and a transfer to a later answer survives a new deny range.
  edits:
    - file: proxy/passage.rs
      original: |
        revision.policy.check_answers(&name, addresses, here)
      replacement: |
        revision.policy.check_answers(&name, &addresses[..addresses.len().min(1)], here)

- id: refusal-allowance-accrues-without-cap
  breaks: CAP-6
  why: The max is taken for the start value of a new entry, so a client that was refused once and then waits saves up a burst of any size.
  edits:
    - file: audit/refusals.rs
      original: |
        now.max(*whole_at)
      replacement: |
        if whole_at.is_zero() { now } else { *whole_at }

- id: torn-start-keeps-last-piece-only
  breaks: AUD-1
  why: Each write starts the torn prefix anew, so a line that was taken in two short writes is begun again from its middle after a rotation.
  edits:
    - file: audit/writer.rs
      original: |
        line_start > 0
      replacement: |
        count > 0

- id: placed-connection-stays-provisional
  breaks: CAP-6
  why: The flag is read as whether the table is full, so a connection that won its place at the limit must win another for each later request, and is refused or evicts somebody else.
  edits:
    - file: connections.rs
      original: |
        connection.is_provisional.store(false, Relaxed)
      replacement: |
        connection.is_provisional.store(table.placed.len() >= limits.connections, Relaxed)

- id: tunnelled-post-sent-twice
  breaks: HTTP-1
  why: The guard looks redundant because kept connections serve only replayable requests, but a plain tunnel's first POST is then sent again when the site closes without answering.
  edits:
    - file: proxy/session.rs
      original: |
        match self.exchange(request, passage, site).await {
            Err(Failure::SiteClosed) if request.is_replayable() => {}
            outcome => return outcome,
        }
      replacement: |
        match self.exchange(request, passage, site).await {
            Err(Failure::SiteClosed) => {}
            outcome => return outcome,
        }

- id: head-waits-for-crlf-in-one-read
  breaks: HTTP-1
  why: Lines end in CRLF, so the head is parsed again only when the new bytes hold one, and a head whose last CR and LF arrive apart is never seen to be complete.
  edits:
    - file: http/wire.rs
      original: |
        window[parsed_up_to..].contains(&b'\n')
      replacement: |
        window[parsed_up_to..].windows(2).any(|pair| pair[0] == b'\r' && pair[1] == b'\n')

- id: broken-log-keeps-only-end-lines
  breaks: AUD-1
  why: To bound the backlog only closing lines wait for a broken log, so grants, revocations and run stages from that time are lost and counted as refusals.
  edits:
    - file: audit/mod.rs
      original: |
        matches!(line, Line::Decision { .. })
      replacement: |
        !matches!(line, Line::End { .. })

- id: second-wildcard-replaces-first
  breaks: DST-2
  why: Wildcards are inserted as if each name had one, so of two deny rules below one name with different ports or schemes only the last holds.
  edits:
    - file: policy/rules.rs
      original: |
        self.below.entry(parent).or_default().push(service)
      replacement: |
        drop(self.below.insert(parent, vec![service]))

- id: any-single-address-names-metadata
  breaks: DST-12
  why: It asks whether the set has a full-length prefix in place of this one, so a wide range opens a metadata address as soon as any single address is listed beside it.
  edits:
    - file: policy/ranges.rs
      original: |
        self.allow.ranges.contains(&IpNet::from(ip))
      replacement: |
        self.allow.prefix_lengths.contains(&IpNet::from(ip).prefix_len())

- id: renewal-extends-newest-holder
  breaks: LEA-2
  why: A holder pushes itself last and so renews the last entry, but on a shared profile that is the later run's, and its own lease runs out while it is still live.
  edits:
    - file: lease.rs
      original: |
        record.holders[own].expires_ms = self.expiry(now);
      replacement: |
        if let Some(holder) = record.holders.last_mut() {
            holder.expires_ms = self.expiry(now);
        }

- id: release-reports-last-key-only
  breaks: LEA-5
  why: Each key's result overwrites the one before, so a failed release of the route is forgotten when the profile's succeeds, and is never tried again.
  edits:
    - file: lease.rs
      original: |
        records.update(key, leave).await.and(outcome)
      replacement: |
        records.update(key, leave).await.map(drop)

- id: terminate-extends-guard-deadline
  breaks: LEA-3
  why: A daemon that was asked to stop is given a minute to write its state, so one that ignores SIGTERM outlives the lease if the gateway freezes during teardown.
  edits:
    - file: tunnel/guard.rs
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
    - file: tunnel/quote.rs
      original: |
        text.to_owned()
      replacement: |
        text.chars().take(LONGEST_QUOTE + 1).collect::<String>()

- id: list-skips-unreadable-records
  breaks: RUN-2
  why: So that one bad row does not break a listing it is skipped, and a run that names no route then leaves by the other one when one of two is damaged or from a later version.
  edits:
    - file: records.rs
      original: |
        values.iter().map(|(key, value)| decode(key, Some(value))).collect()
      replacement: |
        Ok(values.iter().filter_map(|(key, value)| decode::<T>(key, Some(value.as_str())).ok()).collect::<Vec<T>>())

- id: successful-sign-in-is-reused
  breaks: TUN-5
  why: To make the request idempotent only a failed sign-in is started anew, so a device that has since expired, or a route that was added again, is reported as signed in and never is.
  edits:
    - file: run/sign_in.rs
      original: |
        !earlier.over.is_set()
      replacement: |
        earlier.outcome.get().is_none_or(|outcome| outcome.is_ok())

- id: later-attempts-share-a-holder
  breaks: LEA-4
  why: There is only one retry, so the id tells just the first attempt from the rest, and the retry's late release ends the profile lease of the fallback.
  edits:
    - file: run/life.rs
      original: |
        locked(&self.record).failures.len() as u64
      replacement: |
        u64::from(!locked(&self.record).failures.is_empty())

- id: narrowing-skipped-by-count
  breaks: VLT-1
  why: Narrowing is skipped unless the run has fewer sites than the profile, so a run that names as many but other sites keeps every login.
  edits:
    - file: run/agent.rs
      original: |
        profile.narrow_to(&sites);
      replacement: |
        if sites.len() < profile.sites.len() {
            profile.narrow_to(&sites);
        }

- id: no-device-means-log-out
  breaks: TUN-5
  why: Having no kept device is taken to mean an OAuth node, so a sign-in of a known device that fails or is interrupted logs it out and spoils its stored keys.
  edits:
    - file: run/holdings.rs
      original: |
        self.is_ephemeral.get().is_none()
      replacement: |
        self.device.get().is_some()

- id: retry-counted-over-whole-run
  breaks: RUN-2
  why: The record's failures replace the local flag, so after the first route has failed a passing failure of the fallback gets no retry and the run is skipped.
  edits:
    - file: run/life.rs
      original: |
        !std::mem::take(&mut may_retry)
      replacement: |
        run.record().failures.len() > 1

- id: expired-peer-has-no-name
  breaks: TUN-3
  why: Stale duplicates are left out of the name match, so when the chosen exit node's key expires the run silently leaves by another machine of the same name.
  edits:
    - file: tunnel/status.rs
      original: |
        peer.is_called(wanted)
      replacement: |
        peer.is_called(wanted) && !peer.expired

- id: digest-covers-shown-body-only
  breaks: DAT-2
  why: Hashing a large upload is slow, so only the first MiB is covered, and an approved intent can be sent with another tail.
  edits:
    - file: broker/action.rs
      original: |
        digest.update(&self.body)
      replacement: |
        digest.update(&self.body[..self.body.len().min(1 << 20)])

- id: produce-takes-reader-sources
  breaks: ZON-4
  why: The sources are moved into the reference to save a clone, so the reader's second product carries none and can go to another origin unasked.
  edits:
    - file: broker/context.rs
      original: |
        locked(&self.context).reader.clone()
      replacement: |
        std::mem::take(&mut locked(&self.context).reader)

- id: null-origin-counts-as-own
  breaks: ZON-3
  why: Origins are compared parsed and not as text, so a write to a signed-in site whose Origin is null, as from a sandboxed frame, is not asked about.
  edits:
    - file: broker/gate.rs
      original: |
        *sender != action.origin.to_string()
      replacement: |
        Origin::of_url(sender).is_ok_and(|parsed| parsed != action.origin)

- id: click-forgets-filled-form
  breaks: ZON-3
  why: The flag follows only the latest input, so a GET form that was typed into and is then sent by a click on a link or a div is not asked about.
  edits:
    - file: broker/page.rs
      original: |
        gate.is_filling_form || is_for_form
      replacement: |
        is_for_form

- id: failed-sign-in-stays-trusted
  breaks: ZON-3
  why: As with an early return, the state is cleared only on success, so after a failed sign-in the agent's forms at that site are sent unasked.
  edits:
    - file: broker/login.rs
      original: |
        locked(&page.gate).signing_in = None;
      replacement: |
        if outcome.is_ok() {
            locked(&page.gate).signing_in = None;
        }

- id: chunk-overlap-is-capped
  breaks: DAT-3
  why: The overlap is capped to keep rescans cheap, so a long marked value or token that lies across two chunks is not found.
  edits:
    - file: policy/content/scanner.rs
      original: |
        self.finder.longest()
      replacement: |
        self.finder.longest().min(256)

- id: unreadable-body-pieces-skipped
  breaks: BRW-2
  why: Pieces without bytes are filtered out in place of failing the whole, so a page's request with a file or blob part is judged without that part and sent with it.
  edits:
    - file: browser/paused.rs
      original: |
        entries.iter().map(piece).collect::<Option<Vec<_>>>()
      replacement: |
        Some(entries.iter().filter_map(piece).collect::<Vec<_>>())

- id: page-change-wakes-one-connection
  breaks: ZON-2
  why: notify_one is chosen so that no wake-up is lost, and of several connections to an origin that has left the reach only one is cut.
  edits:
    - file: reach.rs
      original: |
        self.change.notify_waiters()
      replacement: |
        self.change.notify_one()

- id: inline-image-matched-anywhere
  breaks: DAT-5
  why: To tolerate leading space the marker is looked for anywhere, so a remote image whose query holds it stays an image and is fetched when shown.
  edits:
    - file: broker/render.rs
      original: |
        dest_url.starts_with(kind)
      replacement: |
        dest_url.contains(*kind)

- id: nested-secret-shortens-span
  breaks: DAT-4
  why: Matches come in order, so the later end is assumed to be the larger, and a secret that holds a shorter one comes back with its tail in the clear.
  edits:
    - file: policy/content/spans.rs
      original: |
        last.end.max(range.end)
      replacement: |
        range.end

- id: bodiless-write-redirected-unasked
  breaks: ZON-3
  why: A write is recognised by its body, so an approved DELETE or empty POST that a 307 sends to another URL is repeated there without a question.
  edits:
    - file: broker/redirect.rs
      original: |
        !next.only_reads()
      replacement: |
        !next.body.is_empty()

- id: reload-checks-openness-only-for-clients
  breaks: CAP-6
  why: The listener cannot change, so the check runs only if a client list could be lost, and a reload that relaxes required grants makes an open proxy.
  edits:
    - file: state.rs
      original: |
        config.check_not_open_proxy()?;
      replacement: |
        if old.clients.is_some() {
            config.check_not_open_proxy()?;
        }

- id: wildcard-listener-owns-one-family
  breaks: DST-3
  why: A wildcard listener is taken to serve its own family only, so one on [::] can be reached through the proxy at an IPv4 address of the machine.
  edits:
    - file: state.rs
      original: |
        host.owns(address.ip())
      replacement: |
        own.is_ipv4() == address.is_ipv4() && host.owns(address.ip())

- id: reload-compares-flattened-store
  breaks: RTE-2
  why: The nested options are flattened, so removing runs with the default store is accepted at a reload and the gateway serves everybody directly.
  edits:
    - file: state.rs
      original: |
        config.runs.as_ref().map(|runs| &runs.store) != old.runs.as_ref().map(|runs| &runs.store)
      replacement: |
        config.runs.as_ref().and_then(|runs| runs.store.as_ref()) != old.runs.as_ref().and_then(|runs| runs.store.as_ref())

- id: any-signal-ends-the-drain
  breaks: CAP-3
  why: The drain waits for any second signal, so a SIGHUP from log rotation cuts the transfers that were still finishing.
  edits:
    - file: gateway.rs
      original: |
        unless(stop_signal(&state, &mut signals), drained).await
      replacement: |
        unless(async { let _ = signals.next().await; }, drained).await

- id: cookie-import-drops-siblings
  breaks: VLT-4
  why: It removes every cookie that the site could change, so importing one host's cookies deletes a sibling host's copy of their domain's cookie.
  edits:
    - file: profile/change.rs
      original: |
        old.is_for(site)
      replacement: |
        old.is_shared_with(site)

- id: new-login-page-loses-totp
  breaks: VLT-2
  why: The key for one-time codes is carried over only for the same form, so storing the password with a new page silently loses it.
  edits:
    - file: profile/change.rs
      original: |
        earlier.and_then(|login| login.totp)
      replacement: |
        earlier.filter(|login| login.page == *page).and_then(|login| login.totp)

- id: answered-control-connection-gets-grace
  breaks: CAP-6
  why: An answered connection is marked as the proxy marks its own, so a burst of callers that do not close keeps the health check and the operator out during the grace.
  edits:
    - file: control/mod.rs
      original: |
        connection.mark_unused()
      replacement: |
        connection.mark_waiting()

- id: config-error-masks-to-first-at
  breaks: AUD-2
  why: The login is taken to end at the first at sign, so a configuration error shows the rest of a password that holds one.
  edits:
    - file: config/source.rs
      original: |
        line.rfind('@')
      replacement: |
        line.find('@')

- id: route-secret-is-trimmed
  breaks: RTE-1
  why: A pasted secret is trimmed before it is sealed, so a proxy password that starts or ends with a space is stored wrong and the route never works.
  edits:
    - file: run/catalogue.rs
      original: |
        secret.as_bytes()
      replacement: |
        secret.trim().as_bytes()

- id: sealing-skips-unopenable-routes
  breaks: VLT-1
  why: So that one bad route does not block all changes it is skipped, and with a wrong or missing master key new secrets are sealed under a second key.
  edits:
    - file: run/sealing.rs
      original: |
        self.open_secret(&route).await.map_err(needed_by(route.id.key()))?
      replacement: |
        self.open_secret(&route).await.ok().flatten()

- id: clients-option-yields-to-file
  breaks: CAP-6
  why: The option is treated as a default, so a narrow --clients is ignored when the file has a wider list, also one that a reload brings.
  edits:
    - file: config/source.rs
      original: |
        !self.clients.is_empty()
      replacement: |
        !self.clients.is_empty() && config.clients.is_none()

