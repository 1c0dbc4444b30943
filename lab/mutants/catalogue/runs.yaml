# The slot, a run's start and its teardown.

- id: direct-when-unbound
  breaks: RTE-2
  why: With no run there is no route to apply, so the request takes the usual path.
  edits:
    - file: proxy/admission.rs
      original: self.join_run(self.state.current_binding.for_client(request.proxy_login().flatten())?)?
      replacement: |
        match self.state.current_binding.for_client(request.proxy_login().flatten()) {
            Err(Refusal::NoRoute) => {}
            current_binding => self.join_run(current_binding?)?,
        }

- id: route-open-to-any-client
  breaks: RTE-3
  why: The machine runs one browser, so whatever connects is that browser.
  edits:
    - { file: access/binding.rs, original: "login.ok_or(Refusal::RunRequired)?", replacement: "login.unwrap_or((binding.run.clone(), binding.secret.clone()))" }

- id: run-secret-unchecked
  breaks: RTE-3
  why: The id tells one run from another.
  edits:
    - { file: access/binding.rs, original: "bool::from(self.secret.as_bytes().ct_eq(secret.as_bytes()))", replacement: "true" }

- id: run-is-anonymous
  breaks: DST-11
  why: A run's client has no grant.
  edits:
    - { file: proxy/admission.rs, original: "Caller { owner: &binding.owner, granted: None }", replacement: "Caller::ANONYMOUS" }

- id: run-not-logged
  breaks: AUD-1
  why: The field was there before runs were, and was always null.
  edits:
    - { file: proxy/admission.rs, original: "self.binding().map(|binding| binding.run.as_str())", replacement: None }

- id: release-ignores-id
  breaks: RTE-3
  why: There is one slot, so a release can mean only one run.
  edits:
    - { file: run/slot.rs, original: 'run.id == *id', replacement: 'true' }

- id: release-ignores-owner
  breaks: RTE-3
  why: Request ids look unique.
  edits:
    - { file: run/slot.rs, original: 'run.request.owner == *owner', replacement: 'true' }

- id: slot-not-awaited
  breaks: RTE-3
  why: The earlier run has been told to end, and has its own folder and socket.
  edits:
    - { file: run/life.rs, original: 'hold.slot.is_none()', replacement: 'false' }

- id: earlier-run-not-ended
  breaks: RTE-3
  why: Its caller will release it.
  edits:
    - { file: run/slot.rs, original: 'earlier.end(Ending::Replaced)', replacement: '()' }

- id: no-start-limit
  breaks: RUN-1
  why: "`tailscale up` waits for ever by default too."
  edits:
    - { file: run/attempt.rs, original: runs.host().now() + settings.start, replacement: runs.host().now() + Duration::from_secs(3600) }

- id: failed-start-not-torn-down
  breaks: RUN-1
  why: An early return with `?` skips what follows.
  edits:
    - file: run/attempt.rs
      original: resources.tear_down().await
      replacement: if outcome.is_ok() { resources.tear_down().await } else { Default::default() }

- id: start-cannot-be-cancelled
  breaks: RUN-1
  why: A start takes ten seconds at most, so a cancel can wait for it.
  edits:
    - { file: run/attempt.rs, original: 'unless(self.run.until_told_to_end(self.runs), work).await', replacement: 'Ok(work.await)' }
    - { file: run/attempt.rs, original: 'self.run.is_ending(self.runs)', replacement: 'false' }

- id: never-retried
  breaks: RUN-2
  why: The caller can try again.
  edits:
    - { file: run/life.rs, original: &is-retried reason.is_retried(), replacement: "false" }

- id: everything-retried
  breaks: RUN-2
  why: One more try costs little.
  edits:
    - { file: run/life.rs, original: *is-retried, replacement: "true" }

- id: retried-until-it-works
  breaks: RUN-2
  why: The failure is said to be a passing one.
  edits:
    - { file: run/life.rs, original: "std::mem::take(&mut may_retry)", replacement: run.record().failures.len() < 100 }

- id: tag-error-called-auth-error
  breaks: RUN-2
  why: Both come from the same call, with a status in the 400s.
  edits:
    - { file: net/tailscale/keys.rs, original: "Kind::TagNotPermitted", replacement: "Kind::AuthFailed" }

- id: health-unquoted
  breaks: RUN-2
  why: The reason has a type, and the health report is mostly noise.
  edits:
    - { file: run/attempt.rs, original: resources.explain(failure).await, replacement: failure }

- id: tailnet-setting-blamed-on-network
  breaks: RUN-2
  why: The step that timed out names the failure.
  edits:
    - { file: net/tailscale/health.rs, original: self.refusal_by_tailnet().unwrap_or(failure), replacement: failure }

- id: stopped-daemon-waited-for
  breaks: RUN-2
  why: Joining is a wait for `Running`.
  edits:
    - { file: net/tailscale/join.rs, original: status.refusal_for_logs(), replacement: "None::<Failure>" }

- id: api-message-unquoted
  breaks: RUN-2
  why: The status says what is wrong.
  edits:
    - { file: net/tailscale/keys.rs, original: "answer.body[name].as_str()", replacement: "None::<&str>" }

- id: quote-holds-secret
  breaks: AUD-2
  why: No service would repeat a secret in an error.
  edits:
    - { file: net/tailscale/quote.rs, original: secret.is_empty(), replacement: "true" }
    - { file: net/tailscale/quote.rs, original: word.contains(prefix), replacement: "false" }

- id: retry-after-ignored
  breaks: RUN-2
  why: Every retry has the same pause.
  edits:
    - { file: run/life.rs, original: failure.retry_after.unwrap_or_default(), replacement: Duration::ZERO }

- id: retry-after-unbounded
  breaks: RUN-2
  why: The server knows best how long to wait.
  edits:
    - { file: run/life.rs, original: pause <= MAX_RETRY_PAUSE, replacement: "true" }

- id: last-record-not-retried
  breaks: RUN-3
  why: The log has the run's end too.
  edits:
    - { file: run/life.rs, original: self.record().started.is_none(), replacement: "true" }

- id: auto-fallback
  breaks: RUN-3
  why: A task that runs through the managed proxy seems better than one that does not run.
  edits:
    - file: run/life.rs
      original: '(with_one_retry(runs, run, hold).await, &run.request.fallback)'
      replacement: |
        let routes = runs.routes.list().await.unwrap_or_default();
        let managed = routes.into_iter().find(|stored| matches!(stored.via, super::routes::Via::Proxy { .. }));
        let fallback = run.request.fallback.clone().or(managed.map(|stored| stored.id.name));
        (with_one_retry(runs, run, hold).await, &*Box::leak(Box::new(fallback)))

- id: attended-run-may-fall-back
  breaks: RUN-3
  why: The caller named a fallback, so it must want one.
  edits:
    - { file: run/request.rs, original: 'self.fallback.is_some() && !self.unattended', replacement: 'false' }

- id: cancelled-run-falls-back
  breaks: RUN-3
  why: A cancel is one more way for the first route to fail.
  edits:
    - { file: run/life.rs, original: reason.is_of_the_route(), replacement: "true" }

- id: fallback-unrecorded
  breaks: RUN-3
  why: The record is made from the request.
  edits:
    - { file: run/life.rs, original: 'record.fell_back_from = failed;', replacement: 'drop(failed);' }

- id: skipped-run-unrecorded
  breaks: RUN-3
  why: A run that never started has no outcome to save.
  edits:
    - file: run/life.rs
      original: runs.records.update(&key, replace).await
      replacement: if self.record().started.is_some() { runs.records.update(&key, replace).await } else { Ok(self.record()) }

- id: save-before-cut
  breaks: RUN-5
  why: The state is what must not be lost, so it goes first.
  edits:
    - file: run/resources.rs
      original: &steps self.cut_egress().await; self.save_or_log_out(&mut report).await; self.stop_daemon(&mut report).await; self.release(&mut report).await; self.stop_browser(&mut report).await;
      replacement: self.save_or_log_out(&mut report).await; self.cut_egress().await; self.stop_daemon(&mut report).await; self.release(&mut report).await; self.stop_browser(&mut report).await;

- id: stop-before-save
  breaks: RUN-5
  why: The state file is final once the daemon has stopped.
  edits:
    - file: run/resources.rs
      original: *steps
      replacement: self.cut_egress().await; self.stop_daemon(&mut report).await; self.save_or_log_out(&mut report).await; self.release(&mut report).await; self.stop_browser(&mut report).await;

- id: browser-before-release
  breaks: RUN-5
  why: The processes are stopped together, and the store comes last.
  edits:
    - file: run/resources.rs
      original: *steps
      replacement: self.cut_egress().await; self.save_or_log_out(&mut report).await; self.stop_daemon(&mut report).await; self.stop_browser(&mut report).await; self.release(&mut report).await;

- id: cut-leaves-connections
  breaks: RUN-5
  why: New requests get 503, and the open ones will end with the daemon.
  edits:
    - { file: run/resources.rs, original: binding.cut(), replacement: () }

- id: logout-awaited-for-ever
  breaks: RUN-5
  why: It is one call on a local socket.
  edits:
    - file: run/resources.rs
      original: self.while_leased(STEP_TIMEOUT, daemon.api.log_out()).await
      replacement: self.while_leased(Duration::from_secs(3600), daemon.api.log_out()).await

- id: browser-never-killed
  breaks: RUN-5
  why: It has been told to stop, and has no network any more.
  edits:
    - { file: run/resources.rs, original: program.kill(), replacement: () }

- id: signal-skips-teardown
  breaks: RUN-5
  why: SIGTERM drains the proxy as it always has, and the guard cleans up after that.
  edits:
    - { file: run/life.rs, original: runs.state.draining.wait(), replacement: runs.state.stopping.wait() }

- id: exit-cuts-teardown-short
  breaks: RUN-5
  why: A second signal means now.
  edits:
    - { file: gateway.rs, original: runs.tasks.all_done().await, replacement: () }

- id: browser-exit-unnoticed
  breaks: RUN-5
  why: The caller ends the run.
  edits:
    - { file: run/attempt.rs, original: resources.command.get(), replacement: resources.command.get().filter(|_| false) }

- id: daemon-exit-unnoticed
  breaks: RTE-4
  why: Requests fail anyway.
  edits:
    - file: run/attempt.rs
      original: if_any(resources.daemon().map(Daemon::ended))
      replacement: if_any(resources.daemon().filter(|_| false).map(Daemon::ended))

- id: locale-not-applied
  breaks: RUN-6
  why: The route's own setting comes first, as configuration usually does.
  edits:
    - file: run/attempt.rs
      original: self.locate(binding).await.unwrap_or_default().or(route.locale)
      replacement: route.locale.or(self.locate(binding).await.unwrap_or_default())

- id: lookup-failure-is-fatal
  breaks: RUN-6
  why: It is one more request in the start, and the others all end with `?`.
  edits:
    - file: run/attempt.rs
      original: self.locate(binding).await.unwrap_or_default()
      replacement: |
        match self.locate(binding).await {
            None if self.settings.locate.is_some() => return Err(Kind::EgressFailed.because("No location.")),
            found => found.unwrap_or_default(),
        }

- id: time-zone-unchecked
  breaks: RUN-6
  why: It comes from a service that the operator chose.
  edits:
    - { file: run/locale.rs, original: "Some(locale).filter(Self::is_valid)", replacement: Some(locale) }

- id: errand-leaves-directly
  breaks: RUN-6
  why: The gateway's own requests use the gateway's own route.
  edits:
    - { file: proxy/admission.rs, original: "self.join_run(Arc::clone(binding)).and(Origin::of_url(url.as_str()))", replacement: "Origin::of_url(url.as_str())" }

- id: errand-unjudged
  breaks: RUN-6
  why: The operator configured the URL, so it needs no policy.
  edits:
    - file: proxy/admission.rs
      original: "&self.revision.policy"
      replacement: |
        static NONE: std::sync::LazyLock<crate::policy::Policy> = std::sync::LazyLock::new(Default::default);
        if self.connection.is_none() { &*NONE } else { &self.revision.policy }

- id: probe-ignores-allow-list
  breaks: RUN-6
  why: The default is a constant.
  edits:
    - { file: config/runs.rs, original: "policy.allow.as_ref().and_then(|rules| rules.first_https_origin())", replacement: "None::<&Origin>" }

- id: no-proxy-inherited
  breaks: RTE-1
  why: The proxy variables are set, and the rest of the environment is the user's business.
  edits:
    - { file: run/attempt.rs, original: '!name.eq_ignore_ascii_case("no_proxy")', replacement: "true" }

- id: restart-leaves-keys-on-disk
  breaks: TUN-1
  why: The next run clears them away.
  edits:
    - { file: gateway.rs, original: 'state.host.system().remove_abandoned_folders();', replacement: '' }
