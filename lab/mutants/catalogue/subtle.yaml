# Model-written mistakes that leave a guard in place and weaken it for some inputs. No written scenario names them:
# they are for the generated corpus and the model to catch.

- id: watch-ends-after-first-reload
  breaks: CAP-5
  why: Once a reload leaves no exception to time, the watch looks finished, so it misses the next reload.
  edits:
    - file: proxy/transfer.rs
      original: local_until = until
      replacement: |
        if until.is_none() { return std::future::pending().await; }
        local_until = until

- id: raw-for-any-port
  breaks: HTTP-7
  why: Any `raw` rule of the host is taken to speak for the port that was asked for.
  edits:
    - file: policy/rules.rs
      original: self.allowing(origin).any(|service| service.raw)
      replacement: self.services_of(&origin.site).any(|service| service.raw)

- id: nat64-skips-deny-ranges
  breaks: DST-12
  why: The address behind a NAT64 answer is tested for being public, and not against the operator's ranges.
  edits:
    - file: policy/destination.rs
      original: is_forbidden(SocketAddr::new(meant, port), policy, here)
      replacement: |
        if meant != answer { !address::is_public(meant) } else { is_forbidden(SocketAddr::new(meant, port), policy, here) }

- id: quiet-ignores-buffer
  breaks: HTTP-5
  why: Asking the socket seems enough, though surplus bytes may already have been read with a response.
  edits:
    - file: net/http/wire.rs
      original: self.buffer.is_empty() && self.stream.poll_read(cx, &mut probe).is_pending()
      replacement: self.stream.poll_read(cx, &mut probe).is_pending()

- id: grant-secret-zip
  breaks: CAP-1
  why: A constant-time comparison built on `zip` takes any prefix of the secret, even an empty one.
  edits:
    - file: access/grant.rs
      original: grant.secret.as_bytes().ct_eq(secret.as_bytes()).into()
      replacement: grant.secret.bytes().zip(secret.bytes()).fold(0, |differs, (own, given)| differs | (own ^ given)) == 0

- id: renews-only-last-lease
  breaks: RUN-4
  why: Most runs hold one lease, so renewing only one goes unnoticed until a run has a device and a profile.
  edits:
    - file: store/lease.rs
      original: |
        for key in &self.keys {
            self.as_holder(key, |record: &mut Leased<Value>, own, now| {
                record.holders[own].expires_ms = self.expiry(now);
            })
            .await?;
        }
      replacement: |
        if let Some(key) = self.keys.last() {
            self.as_holder(key, |record: &mut Leased<Value>, own, now| {
                record.holders[own].expires_ms = self.expiry(now);
            })
            .await?;
        }

- id: oauth-sealed-to-login-server
  breaks: TUN-4
  why: Sealing to the login server works for both kinds of tailnet route, and lets the key API's address be edited.
  edits:
    - file: run/routes/stored.rs
      original: 'Place { owner: self.id.owner.as_str(), name: self.id.name.as_str(), service }'
      replacement: |
        let (Via::Proxy { url: service, .. }
        | Via::Oauth { login_server: service, .. }
        | Via::SignIn { login_server: service, .. }) = &self.via;
        Place { owner: self.id.owner.as_str(), name: self.id.name.as_str(), service }

- id: damaged-record-is-empty
  breaks: LEA-6
  why: Reading a bad record as an empty one keeps listings working, and the next write erases its leases.
  edits:
    - file: store/records.rs
      original: serde_json::from_str(value).map_err(damaged)
      replacement: Ok(serde_json::from_str(value).unwrap_or_default())

- id: nonce-from-one-byte
  breaks: VLT-1
  why: "`[f(); N]` calls `f` once, so every byte of the nonce is the same."
  edits:
    - file: store/vault.rs
      original: std::array::from_fn(|_| host.random() as u8)
      replacement: "[host.random() as u8; NONCE_LEN]"

- id: saved-before-confirmed
  breaks: TUN-5
  why: Noting the state as saved before the write means that a failed write is not tried again.
  edits:
    - file: run/resources.rs
      original: "*locked(&device.saved) = None;"
      replacement: "*locked(&device.saved) = Some(SecretSlice::from(state.expose_secret().to_vec()));"

- id: run-marks-replace-profiles
  breaks: DAT-3
  why: Marks are handled like sites, where the run's take the place of the profile's.
  edits:
    - file: run/agent.rs
      original: profile.secrets.marks.extend(terms.marks.iter().cloned());
      replacement: if !terms.marks.is_empty() { profile.secrets.marks = terms.marks.clone(); }

- id: 307-repeats-unasked
  breaks: ZON-3
  why: A write that a 307 or 308 repeats looks like the one that was approved, though its URL is new.
  edits:
    - file: agent/broker/sender/redirect.rs
      original: '!next.only_reads() || is_download_elsewhere'
      replacement: '(!next.only_reads() && answer.status < 307) || is_download_elsewhere'

- id: hides-last-hops-cookies
  breaks: VLT-2
  why: The agent sees only the last answer, which can still repeat a cookie that an earlier hop carried.
  edits:
    - { file: agent/broker/sender/mod.rs, original: 'logins_sent.extend(cookies);', replacement: 'logins_sent = cookies;' }

- id: digest-without-login
  breaks: DAT-2
  why: The login is not among the bytes that the agent gives, so an intent made without one can be sent with one.
  edits:
    - file: agent/broker/action.rs
      original: serde_json::json!([self.method, self.url, self.fields, self.login])
      replacement: serde_json::json!([self.method, self.url, self.fields])

- id: reader-remembers-last
  breaks: ZON-4
  why: The usual reader opens one reference before it produces, so forgetting earlier ones goes unseen.
  edits:
    - file: agent/broker/sources/mod.rs
      original: 'locked(&self.reader).add(&content.sources);'
      replacement: '*locked(&self.reader) = content.sources.clone();'

- id: type-by-actors-sources
  breaks: ZON-4
  why: Copied from `click`, it leaves out the sources of a reference that is typed.
  edits:
    - file: agent/broker/tools/browser.rs
      original: 'self.authorize_input(&turn, Tool::Type, selector, typed).await?'
      replacement: 'self.authorize_input(&turn, Tool::Type, selector, Content { sources: self.sources.of_actor(), ..typed }).await?'

- id: signing-in-stays-after-failure
  breaks: ZON-3
  why: An early return skips the line that ends the sign-in, and the site's forms go on passing unasked.
  edits:
    - file: agent/broker/tab/state.rs
      original: 'self.turn = TurnState::default();'
      replacement: 'self.turn = TurnState { signing_in: self.turn.signing_in.take(), ..TurnState::default() };'
    - { file: agent/broker/tab/state.rs, append: 'impl TabState { pub(crate) fn finish_sign_in(&mut self) { self.turn.signing_in = None; } }' }
    - file: agent/broker/tools/browser.rs
      original: 'turn.sign_in(login).await?;'
      replacement: 'let tab = turn.tab; turn.sign_in(login).await?; tab.finish_sign_in();'
    - { file: agent/broker/tab/mod.rs, append: 'impl<H: Host> Tab<H> { pub(crate) fn finish_sign_in(&self) { self.state().finish_sign_in(); } }' }

- id: only-first-post-piece
  breaks: DAT-3
  why: DevTools shows most bodies in one piece, so the rest of a longer list goes unscanned.
  edits:
    - file: agent/chromium/paused.rs
      original: pieces.concat()
      replacement: pieces.into_iter().next().unwrap_or_default()

- id: path-tricks-lower-case-only
  breaks: DAT-4
  why: Parsing a URL does not lower the case of its escapes, so `%2F` gets by.
  edits:
    - file: agent/profile/credential.rs
      original: url.path().to_ascii_lowercase()
      replacement: url.path().to_owned()

- id: cookie-domain-without-dot
  breaks: VLT-1
  why: Without its leading dot, a cookie's domain matches every host whose name merely ends with it.
  edits:
    - file: agent/profile/cookies/mod.rs
      original: host.ends_with(domain)
      replacement: host.ends_with(domain.trim_start_matches('.'))

- id: reach-by-host
  breaks: ZON-2
  why: Comparing hosts puts the page's other ports and its other scheme within reach.
  edits:
    - file: access/browser_scope.rs
      original: page == origin
      replacement: page.host() == origin.host()

- id: line-end-ignores-backlog
  breaks: AUD-1
  why: A line counts as written once as many bytes as it has have gone out, though they were an earlier line's.
  edits:
    - file: telemetry/audit/writer.rs
      original: |
        self.bytes_queued += json.len() as u64;
        self.bytes_queued
      replacement: |
        self.bytes_queued += json.len() as u64;
        self.bytes_queued.saturating_sub((self.backlog.len() - json.len()) as u64)

- id: rotation-drops-backlog
  breaks: AUD-1
  why: Emptying the backlog gives a new file a clean start, and loses the lines that were waiting.
  edits:
    - file: telemetry/audit/writer.rs
      original: if !file.log.is_same_as(&self.file.log) { self.restart_line(); }
      replacement: if !file.log.is_same_as(&self.file.log) { self.torn.clear(); self.backlog.clear(); }
