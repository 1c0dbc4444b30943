# The daemon, its keys and its exit node.

- id: environment-inherited
  breaks: TUN-1
  why: A child gets its parent's environment unless someone takes care that it does not.
  edits:
    - file: net/tailscale/mod.rs
      original: Invocation { command, environment }
      replacement: "Invocation { command, environment: [self.host.system().environment(), environment].concat() }"

- id: daemon-proxy-listener
  breaks: TUN-1
  why: Every guide to userspace mode turns the daemon's own proxy on.
  edits:
    - file: net/tailscale/mod.rs
      original: Invocation { command, environment }
      replacement: |
        command.push("--outbound-http-proxy-listen=127.0.0.1:0".to_owned());
        Invocation { command, environment }

- id: logs-uploaded
  breaks: TUN-1
  why: The flag's name sounds like something that production should not have.
  edits:
    - { file: net/tailscale/mod.rs, original: '["--tun=userspace-networking", "--no-logs-no-support"]', replacement: '["--tun=userspace-networking", "--verbose=0"]' }

- id: subnet-routes-accepted
  breaks: TUN-2
  why: It is the default on most platforms, and the preference is called RouteAll, which sounds like an exit node.
  edits:
    - file: net/tailscale/join.rs
      original: &start 'json!({ "AuthKey": auth_key, "UpdatePrefs": preferences })'
      replacement: '{ let mut preferences = preferences; preferences["RouteAll"] = true.into(); json!({ "AuthKey": auth_key, "UpdatePrefs": preferences }) }'

- id: shields-down
  breaks: TUN-2
  why: The node runs no service, so there seems to be nothing to shield. It forwards to the host's loopback.
  edits:
    - file: net/tailscale/join.rs
      original: *start
      replacement: '{ let mut preferences = preferences; preferences["ShieldsUp"] = false.into(); json!({ "AuthKey": auth_key, "UpdatePrefs": preferences }) }'

- id: old-daemon-accepted
  breaks: RTE-4
  why: The distribution's package has the same API, and works while the exit node does.
  edits:
    - { file: net/tailscale/join.rs, original: status.can_fail_closed(), replacement: "true" }

- id: duplicate-host-name-guessed
  breaks: TUN-3
  why: "`find` returns the first match."
  edits:
    - { file: net/tailscale/status.rs, original: "(named.next(), named.next())", replacement: "(named.next(), None)" }

- id: any-exit-node-taken
  breaks: TUN-3
  why: The test tailnet had one exit node.
  edits:
    - { file: net/tailscale/status.rs, original: by_id().or_else(by_address), replacement: "self.peers().find(|peer| peer.is_approved)" }

- id: offline-exit-not-awaited
  breaks: TUN-3
  why: The first status after joining is taken for the last word.
  edits:
    - file: net/tailscale/join.rs
      original: peer.online.then(|| Ok(peer.id.clone()))
      replacement: Some(peer.online.then(|| peer.id.clone()).ok_or_else(|| Kind::ExitNodeOffline.because("It is offline.")))

- id: route-not-proved
  breaks: TUN-3
  why: The status says that the exit node is online.
  edits:
    - { file: run/attempt.rs, original: "self.prove(binding).await?", replacement: () }

- id: reusable-key
  breaks: TUN-4
  why: A retry then needs no second key.
  edits:
    - file: net/tailscale/keys.rs
      original: 'json!({ "reusable": reusable, "ephemeral": ephemeral, "preauthorized": true, "tags": self.tags })'
      replacement: 'json!({ "reusable": true, "ephemeral": ephemeral, "preauthorized": true, "tags": self.tags })'

- id: key-lives-90-days
  breaks: TUN-4
  why: A key of five minutes seems too short for a run of an hour.
  edits:
    - { file: net/tailscale/keys.rs, original: KEY_SECONDS, replacement: 90 * 24 * 3600 }

- id: run-ends-with-its-key
  breaks: TUN-4
  why: The key's expiry is taken for the node's.
  edits:
    - file: run/attempt.rs
      original: self.serve(&resources).await
      replacement: |
        let limit = Duration::from_secs(if resources.daemon().is_some() { 300 } else { 1 << 24 });
        self.host().within(limit, self.serve(&resources)).await.unwrap_or(Ending::LeaseLost)

- id: client-secret-given-to-daemon
  breaks: TUN-4
  why: "`tailscale up` takes a client secret in place of an auth key."
  edits:
    - file: run/attempt.rs
      original: self.joined(resources, &joining, joining.with_key(key)).await?
      replacement: |
        let key = String::from_utf8_lossy(client.secret.expose_secret()).into_owned().into();
        self.joined(resources, &joining, joining.with_key(&key)).await?

- id: no-logout
  breaks: TUN-4
  why: An ephemeral node logs itself out on SIGTERM, when it heeds that.
  edits:
    - { file: run/resources.rs, original: "self.while_leased(STEP_TIMEOUT, daemon.api.log_out()).await", replacement: "Some(Ok::<_, std::io::Error>(()))" }

- id: oauth-route-leased
  breaks: TUN-4
  why: One rule for all routes is simpler.
  edits:
    - file: run/attempt.rs
      original: Ok(unleased)
      replacement: if unleased.is_some() { resources.lease_route(&self.id).await.map(Some) } else { Ok(None) }

- id: logout-on-sign-in-route
  breaks: TUN-5
  why: Both kinds of route share the teardown, and logging out is tidy.
  edits:
    - { file: run/resources.rs, original: '!self.is_ephemeral.is_set()', replacement: 'self.binding.get().is_none()' }

- id: state-never-saved
  breaks: TUN-5
  why: Node keys last for months, so the state from the sign-in seems good for ever.
  edits:
    - { file: run/attempt.rs, original: "resources.keep_device(route, vault, Some(state))", replacement: () }

- id: no-save-after-stop
  breaks: RUN-5
  why: The state was saved a moment before.
  edits:
    - { file: run/resources.rs, original: "!self.save_despite_outage().await", replacement: "false" }

- id: last-save-not-retried
  breaks: TUN-5
  why: A teardown must not wait, and there is a warning.
  edits:
    - file: run/resources.rs
      original: retry_within(self.host(), STORE_TIMEOUT, save).await
      replacement: self.host().within(STORE_TIMEOUT, save()).await.and_then(Result::ok)

- id: keys-saved-only-at-teardown
  breaks: TUN-5
  why: Every run has a teardown, unless it is killed.
  edits:
    - { file: run/resources.rs, original: self.has_device.set(), replacement: () }

- id: keys-saved-only-once
  breaks: TUN-5
  why: Keys last for months, so one change in a run seems the most that there can be.
  edits:
    - file: run/resources.rs
      original: "retry_within(self.host(), self.settings.lease, || self.save_device()).await;"
      replacement: "retry_within(self.host(), self.settings.lease, || self.save_device()).await; break;"

- id: keys-unwatched-during-stop
  breaks: TUN-5
  why: The state is saved before the stop and after it.
  edits:
    - { file: run/resources.rs, original: self.while_saving(daemon.ended()).await, replacement: daemon.ended().await }

- id: key-file-left-behind
  breaks: TUN-5
  why: It is a temporary folder, so something will clean it up.
  edits:
    - { file: net/tailscale/mod.rs, original: self.host.system().remove_folder(self.folder.as_ref()), replacement: "Ok::<(), io::Error>(())" }

- id: state-stored-in-plain
  breaks: TUN-5
  why: The database is private, and encrypted at rest.
  edits:
    - file: store/vault.rs
      original: Sealed(BASE64.encode(&[&nonce, &bytes[..]].concat()))
      replacement: Sealed(String::from_utf8_lossy(secret).into_owned())
    - file: store/vault.rs
      original: BASE64.decode(sealed.0.as_bytes()).ok()?
      replacement: return Some(sealed.0.clone().into_bytes().into())

- id: blob-not-bound-to-route
  breaks: TUN-5
  why: A user's routes are all that user's, so the owner seems enough.
  edits:
    - { file: store/vault.rs, original: &place "[self.owner, self.name, self.service]", replacement: '[self.owner, "", self.service]' }

- id: blob-not-bound-to-owner
  breaks: TUN-5
  why: Routes had no owners when the sealing was written.
  edits:
    - { file: store/vault.rs, original: *place, replacement: '["", self.name, self.service]' }

- id: master-key-ignored
  breaks: VLT-1
  why: HKDF takes a salt and a secret, and it is easy to give it the constant twice.
  edits:
    - file: store/vault.rs
      original: Salt::new(HKDF_SHA256, b"egress-gateway").extract(secret)
      replacement: Salt::new(HKDF_SHA256, b"egress-gateway").extract(b"egress-gateway")

- id: two-master-keys-in-one-store
  breaks: VLT-1
  why: Sealing needs only the key at hand.
  edits:
    - { file: run/keyring.rs, original: 'self.routes.list().await?', replacement: 'Vec::new()' }

- id: expired-login-waited-for
  breaks: TUN-5
  why: Joining is a wait for `Running`, so an expired device looks like a slow network.
  edits:
    - file: net/tailscale/join.rs
      original: status.is_running() || status.needs_a_person() || status.is_logged_out()
      replacement: status.is_running() || status.is_logged_out()

- id: broader-rules-unmentioned
  breaks: TUN-6
  why: The grant looks like all that a user needs to know.
  edits:
    - file: run/routes/stored.rs
      original: '"Grants only add access. Any broader rule in the tailnet''s policy still applies to this route''s nodes."'
      replacement: '"That is all."'

- id: device-to-remove-unnamed
  breaks: TUN-6
  why: The route is gone from the store, which feels like the end of it.
  edits:
    - { file: control/operator.rs, original: 'route.removal_advice()', replacement: 'Vec::new()' }

- id: route-replaced-silently
  breaks: TUN-6
  why: An upsert is simpler, and makes a set-up script repeatable.
  edits:
    - { file: run/routes/mod.rs, original: 'Err(ChangeError::Exists)', replacement: 'entry.content = Some(route.clone()); Ok(())' }

- id: route-removed-under-run
  breaks: LEA-1
  why: The operator asked for it.
  edits:
    - { file: run/routes/mod.rs, original: 'entry.other_holder(now)', replacement: 'None::<crate::store::lease::OtherHolder>' }

- id: monitor-manages-runs
  breaks: CAP-5
  why: The new paths are matched before the check of who is asking.
  edits:
    - { file: control/server.rs, original: '!is_for_runs || access != ControlAccess::Operator', replacement: '!is_for_runs' }
