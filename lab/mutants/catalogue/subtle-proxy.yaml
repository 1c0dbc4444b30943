# Subtle mistakes that a model wrote without sight of the lab. Most are left to the generated corpus.

- id: refusal-allowance-accrues-without-cap
  breaks: CAP-6
  why: The max is taken for the start value of a new entry, so a client that was refused once and then waits saves up a burst of any size.
  edits:
    - file: telemetry/audit/refusals.rs
      original: |
        now.max(*whole_at)
      replacement: |
        if whole_at.is_zero() { now } else { *whole_at }

- id: placed-connection-stays-provisional
  breaks: CAP-6
  why: The flag is read as whether the table is full, so a connection that won its place at the limit must win another for each later request, and is refused or evicts somebody else.
  edits:
    - file: access/connections.rs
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
        match self.exchange(request, transfer, site).await {
            Err(Failure::SiteClosed) if request.is_replayable() => {}
            outcome => return outcome,
        }
      replacement: |
        match self.exchange(request, transfer, site).await {
            Err(Failure::SiteClosed) => {}
            outcome => return outcome,
        }

- id: page-change-wakes-one-connection
  breaks: ZON-2
  why: notify_one is chosen so that no wake-up is lost, and of several connections to an origin that has left the reach only one is cut.
  edits:
    - file: access/browser_scope.rs
      original: |
        self.change.notify_waiters()
      replacement: |
        self.change.notify_one()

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

- id: answered-control-connection-gets-grace
  breaks: CAP-6
  why: An answered connection is marked as the proxy marks its own, so a burst of callers that do not close keeps the health check and the operator out during the grace.
  edits:
    - { file: control/server.rs, original: 'connection.mark_unused()', replacement: 'connection.mark_waiting()' }

- id: config-error-masks-to-first-at
  breaks: AUD-2
  why: The login is taken to end at the first at sign, so a configuration error shows the rest of a password that holds one.
  edits:
    - file: config/source.rs
      original: |
        line.rfind('@')
      replacement: |
        line.find('@')

- id: clients-option-yields-to-file
  breaks: CAP-6
  why: The option is treated as a default, so a narrow --clients is ignored when the file has a wider list, also one that a reload brings.
  edits:
    - file: config/source.rs
      original: |
        !self.clients.is_empty()
      replacement: |
        !self.clients.is_empty() && config.clients.is_none()

- id: errand-upload-is-not-progress
  breaks: CAP-3
  why: Only what the site sends counts as progress, so a slow but moving upload by an agent is cut as idle.
  edits:
  - file: proxy/internal.rs
    original: |
      deadline.note_progress();
      transfer.count(Direction::ToSite, sent);
    replacement: |
      if received > 0 {
          deadline.note_progress();
      }
      transfer.count(Direction::ToSite, sent);

- id: reserve-leaves-long-deadline
  breaks: CAP-3
  why: The next read is trusted to restore the deadline, so an answer that stalls right after memory was reserved holds the call for two days.
  edits:
  - file: proxy/internal.rs
    original: |
      self.deadline.note_progress();
    replacement: |
      if reserved.is_err() {
          self.deadline.note_progress();
      }

- id: any-interim-releases-body
  breaks: HTTP-1
  why: Any interim response is taken for the go-ahead, so after 103 and an early 200 the gateway waits for a body that the client still holds back, and omits Connection close.
  edits:
  - file: proxy/forward.rs
    original: |
      response.status == 100
    replacement: |
      response.is_interim()

- id: answer-limit-after-early-answer
  breaks: CAP-3
  why: The answer limit is armed whenever the upload ends, so a response that began early and then pauses is cut after 15 seconds in place of 30.
  edits:
  - file: proxy/forward.rs
    original: |
      if self.is_waiting_for_answer() {
          self.deadline.set(self.transfer.answer_limit());
      }
    replacement: |
      if self.request_sent.load(Relaxed) {
          self.deadline.set(self.transfer.answer_limit());
      }

- id: reload-hello-check-forgets-grant
  breaks: HTTP-7
  why: The new need for a hello is asked without the caller, so a grant's raw tunnel survives a reload that drops the allow list, although it would now be checked.
  edits:
  - file: proxy/transfer.rs
    original: |
      revision.policy.required_server_name(&self.origin, self.decision.caller())
    replacement: |
      revision.policy.required_server_name(&self.origin, crate::policy::Caller::ANONYMOUS)

- id: inner-login-kept-in-anonymous-tunnel
  breaks: HTTP-7
  why: The fields are rebuilt only if there is a login to add, so a request in a tunnel opened without one is judged under its own Proxy-Authorization.
  edits:
  - file: proxy/plain_tunnel.rs
    original: |
      request.fields.replace(LOGIN_FIELD, self.login.as_deref());
    replacement: |
      if self.login.is_some() {
          request.fields.replace(LOGIN_FIELD, self.login.as_deref());
      }

- id: large-answer-set-cached-in-part
  breaks: DST-7
  why: A large set is cut to the cap in place of being left out, so a name that was refused for a late private answer is served from the cache the second time.
  edits:
  - file: net/route/cache.rs
    original: |
      ttl.is_zero() || addresses.len() > MAX_ADDRESSES_PER_NAME
    replacement: |
      ttl.is_zero()
  - file: net/route/cache.rs
    original: |
      Arc::clone(addresses)
    replacement: |
      Arc::<[IpAddr]>::from(&addresses[..addresses.len().min(MAX_ADDRESSES_PER_NAME)])

- id: error-after-last-start-ends-dial
  breaks: DST-9
  why: With nothing left to try an error is taken as final, so a slow address that would connect is dropped when the last one refuses at once.
  edits:
  - file: net/route/dial.rs
    original: |
      last_error = Some(error)
    replacement: |
      {
          if is_last {
              return Some(Err(error));
          }
          last_error = Some(error)
      }

- id: local-tunnel-loses-half-close
  breaks: HTTP-2
  why: The route is asked in place of the way to this destination, so in a tailnet run a tunnel to a local exception does not pass the client's half-close on.
  edits:
  - file: net/route/mod.rs
    original: |
      !matches!(self.way_to(destination), RouteKind::Tailnet(_))
    replacement: |
      {
          let _ = destination;
          !self.is_tailnet()
      }

- id: truncated-reply-serves-if-tcp-fails
  breaks: DST-7
  why: To cope with servers that refuse TCP the truncated reply is used when it has answers, so a private address that was cut off is never judged.
  edits:
  - file: net/route/query.rs
    original: |
      reply = over_tcp(host, server, &question).await?;
    replacement: |
      match over_tcp(host, server, &question).await {
          Ok(whole) => reply = whole,
          Err(error) if reply.answers.is_empty() => return Err(error),
          Err(_) => {}
      }

- id: searched-name-enters-request-cache
  breaks: DST-9
  why: The two caches are merged, so a request for the upstream proxy's short name is answered with what the search list made of it.
  edits:
  - file: net/route/resolver.rs
    original: |
      self.services.put(name, &addresses, asked_at, ttl);
    replacement: |
      self.cache.put(name, &addresses, asked_at, ttl);
  - file: net/route/resolver.rs
    original: |
      self.services.get(name, asked_at)
    replacement: |
      self.cache.get(name, asked_at)

- id: environment-yields-to-resolv-conf
  breaks: DST-8
  why: The variables are put before the file like defaults, so LOCALDOMAIN and RES_OPTIONS lose against its own search line and options.
  edits:
  - file: net/route/settings.rs
    original: |
      text + &overriding_lines(host.system().environment())
    replacement: |
      overriding_lines(host.system().environment()) + "\n" + text.as_str()

- id: hosts-inline-comment-gives-names
  breaks: DST-9
  why: Only whole comment lines are skipped, so a name that is commented out at the end of a hosts line still resolves to that line's address.
  edits:
  - file: net/route/settings.rs
    original: |
      line.split('#').next().unwrap_or_default()
    replacement: |
      if line.trim_start().starts_with('#') { "" } else { line }

- id: upstream-early-bytes-dropped
  breaks: HTTP-2
  why: The tunnel starts with a fresh buffer, so a site's greeting that arrives together with the upstream proxy's 200 is lost.
  edits:
  - file: net/route/upstream.rs
    original: |
      Ok(wire)
    replacement: |
      Ok(Wire::new(wire.stream))

- id: trailers-share-chunk-line-limit
  breaks: HTTP-1
  why: The limit for a chunk line is reused, so trailers above 4 KiB break the body when they arrive in more than one read.
  edits:
  - file: net/http/body.rs
    original: |
      input.len() < MAX_HEAD_SIZE
    replacement: |
      input.len() < MAX_CHUNK_LINE_LEN.min(MAX_HEAD_SIZE)

- id: chunked-body-reserved-at-end
  breaks: CAP-7
  why: To spare a reservation for each read a chunked body is reserved once it is whole, so an endless one grows past the broker's budget and the control socket's limit.
  edits:
  - file: net/http/server.rs
    original: |
      body.len() > declared
    replacement: |
      body.len() > declared && reframer.is_done()

- id: quiet-means-only-not-closed
  breaks: HTTP-5
  why: The probe only asks whether the site has closed, so bytes that it sent unasked on a kept connection, such as a 408, spoil the next request's answer.
  edits:
  - file: net/http/wire.rs
    original: |
      self.stream.poll_read(cx, &mut probe).is_pending()
    replacement: |
      !matches!(self.stream.poll_read(cx, &mut probe), std::task::Poll::Ready(Ok(0) | Err(_)))

- id: full-allowance-table-starts-over
  breaks: CAP-6
  why: Like the DNS cache the table is emptied when it is full, so refusals from more than 64 clients get fresh bursts for ever and fill the disk.
  edits:
  - file: telemetry/audit/refusals.rs
    original: |
      key.0 = Client::Other;
    replacement: |
      self.whole_at.clear();
      let _ = &mut key;

- id: lowered-limit-evicts-only-one
  breaks: CAP-6
  why: One newcomer is taken to need one eviction, so after a reload lowers the limit new clients are still let in above it.
  edits:
  - file: access/connections.rs
    original: |
      while self.placed.len() >= limit {
          let Some(idle) = self.oldest_idle(now) else { return false };
          self.evict(idle);
      }
    replacement: |
      if self.placed.len() >= limit {
          let Some(idle) = self.oldest_idle(now) else { return false };
          self.evict(idle);
      }

- id: resources-reachable-without-page
  breaks: ZON-2
  why: The resources are moved out of the test for a page, so their connections stay open, and new ones are let in, when the tab shows nothing.
  edits:
  - file: access/browser_scope.rs
    original: |
      locked(&self.page)
          .as_ref()
          .is_some_and(|page| page == origin || self.resources.allows(origin))
    replacement: |
      self.resources.allows(origin) || self.page().is_some_and(|page| page == *origin)

- id: grant-cut-timed-by-wall-clock
  breaks: CAP-2
  why: The wait is computed from the shown expiry date, so after the wall clock is set back a silent tunnel stays open past the grant's end.
  edits:
  - file: access/grant.rs
    original: |
      host.until(self.expires, ending).await
    replacement: |
      host.until(host.now() + self.expiry_date.duration_since(host.date()).unwrap_or_default().max(self.expires.saturating_sub(host.now()).min(Duration::from_secs(1))), ending).await

- id: monitor-takes-file-sized-bodies
  breaks: CAP-6
  why: The limit is chosen per gateway, so with runs each of 256 strangers at the monitor address can make it hold 64 MiB.
  edits:
    - { file: control/server.rs, original: 'self.runs.is_some() && access == ControlAccess::Operator', replacement: 'self.runs.is_some()' }

- id: waiting-get-stays-evictable
  breaks: CAP-6
  why: Reads are taken to be instant and are not marked busy, so a caller that waits for a run or an approval is the first to be dropped when the control socket fills.
  edits:
    - file: control/server.rs
      original: 'connection.mark_busy();'
      replacement: |
        if request.as_ref().is_some_and(|(request, _)| &*request.method != "GET") {
            connection.mark_busy();
        }

- id: explicit-connections-not-fitted
  breaks: CAP-6
  why: An explicit setting is trusted and only the default is lowered, so clients can use up the descriptors and stall the other sockets.
  edits:
  - file: config/limits.rs
    original: |
      self.connections.min(possible)
    replacement: |
      if self.connections == Self::default().connections { self.connections.min(possible) } else { self.connections }

- id: grants-option-yields-to-file
  breaks: CAP-1
  why: The two sources are swapped, so --grants required is ignored when the file says optional or off.
  edits:
  - file: config/mod.rs
    original: |
      grants.or(in_file)
    replacement: |
      in_file.or(grants)

- id: final-dot-sought-in-whole-url
  breaks: RTE-1
  why: The dot is looked for at the end of the text, so an absolute proxy name with a port gets the search list and traffic can leave by another machine.
  edits:
  - file: config/mod.rs
    original: |
      url.domain().is_some_and(|name| name.ends_with('.'))
    replacement: |
      url.domain().is_some() && text.trim_end_matches('/').ends_with('.')

- id: embedded-ignores-files-log
  breaks: AUD-1
  why: The option is tested in place of the merged setting, so run writes to the data folder and the audit_log that the file names gets nothing.
  edits:
  - file: config/source.rs
    original: |
      config.audit_log.is_none()
    replacement: |
      self.audit_log.is_none()

- id: secret-key-matched-by-prefix
  breaks: AUD-2
  why: To stop words such as bypass from matching only a key's start is tested, so an error quotes the value of client_secret or proxy_password.
  edits:
  - file: config/source.rs
    original: |
      key.contains(word)
    replacement: |
      key.starts_with(*word)

- id: own-machine-means-loopback
  breaks: CAP-6
  why: The interface lookup is saved, so with runs, a clients list and a listener at a real address, the run's own command and browser are refused.
  edits:
  - file: state.rs
    original: |
      self.host.owns(ip)
    replacement: |
      ip.is_loopback()

- id: reload-misses-removed-monitor
  breaks: CAP-5
  why: Only listeners that the new file names are compared, so a reload that removes monitor or control is accepted while they stay open.
  edits:
  - file: state.rs
    original: |
      config.listeners != *listeners
    replacement: |
      config.listeners.proxy != listeners.proxy
          || (config.listeners.control.is_some() && config.listeners.control != listeners.control)
          || (config.listeners.monitor.is_some() && config.listeners.monitor != listeners.monitor)

- id: teardown-bounded-by-drain
  breaks: RUN-5
  why: The drain limit is applied to all that delays the exit, so with a short one a slow teardown is abandoned before the keys are saved and the lease released.
  edits:
  - file: gateway.rs
    original: |
      runs.tasks.all_done().await;
    replacement: |
      let _ = state.host.within(state.revision().limits.drain, runs.tasks.all_done()).await;

- id: raw-by-presence
  breaks: HTTP-7
  why: "The flag is read as set when its key is there, so a rule that says raw is false loses its hello check."
  edits:
    - file: config/policy.rs
      original: |
        fields.read("raw", Node::flag)?.unwrap_or(false)
      replacement: |
        fields.read("raw", Node::flag)?.is_some()
