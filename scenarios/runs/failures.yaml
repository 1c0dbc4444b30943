name: A failure that may pass is typed, is retried once, and leaves nothing behind
covers: [RUN-1, RUN-2]
each:
  - { fault: { vault: failing }, reason: vault_unavailable, says: Check `master_key` }
  - { fault: { vault: hanging }, reason: vault_unavailable, says: Check its command }
  - { fault: { tailnet: rejects_keys }, reason: join_failed, says: controlplane.tailscale.com }
  - { fault: { daemon: crashes_at_start }, reason: join_failed, says: tailscaled exited }
  - { fault: { tailnet: control_down }, reason: join_timeout, says: controlplane.tailscale.com }
  - { fault: { exit_node: { mac-mini: offline } }, reason: exit_node_offline, says: mac-mini is offline }
  - { fault: { exit_node: { mac-mini: asleep } }, reason: egress_failed, says: by the route home }
  - { fault: { exit_node: { mac-mini: dns_forbidden } }, reason: egress_failed, says: no_answer }
  - { fault: { tailnet: api_failing }, reason: unavailable, says: api.tailscale.com }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - $(fault)
  - start: { run: job, route: home }
    expect:
      not_started: $(reason)
      body_contains: $(says)
      # Two attempts of 10 s, a pause, and teardowns in which the control server may not answer.
      elapsed: { at_most: 30s }
      record: { stage: not_started, failures: "$(reason), $(reason)" }
      alive: { daemons: 0, guards: 0, browsers: 0, folders: 0, devices: 0 }
  - { get: https://shop.example/, expect: { refused: no_route } }
catches: [never-retried, retried-until-it-works, no-start-limit, failed-start-not-torn-down]
---
name: A failure that needs a person is typed, and is not retried
covers: [RUN-2]
each:
  - { fault: { tailnet: client_revoked }, reason: auth_failed, says: rejects the OAuth client, within: 1s }
  - { fault: { tailnet: scope_missing }, reason: auth_failed, says: auth_keys, within: 1s }
  - { fault: { tailnet: tag_not_permitted }, reason: tag_not_permitted, says: "tag:egress", within: 1s }
  - { fault: { exit_node: { mac-mini: deleted } }, reason: exit_node_unusable, says: mac-mini is not in the tailnet, within: 3s }
  - { fault: { exit_node: { mac-mini: key_expired } }, reason: exit_node_unusable, says: mac-mini has an expired key, within: 1s }
  - { fault: { exit_node: { mac-mini: unapproved } }, reason: exit_node_unusable, says: approve it in the admin console, within: 1s }
  - { fault: { daemon: too_old }, reason: daemon_unusable, says: Install 1.98 or later, within: 1s }
  - { fault: { daemon: missing }, reason: daemon_unusable, says: Install Tailscale, within: 1s }
  - { fault: { browser: missing }, reason: command_failed, says: The task did not start, within: 1s }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - $(fault)
  - start: { run: job, route: home }
    expect:
      not_started: $(reason)
      body_contains: $(says)
      elapsed: { at_most: $(within) }
      record: { stage: not_started, failures: $(reason) }
      alive: { daemons: 0, guards: 0, browsers: 0, folders: 0, devices: 0 }
catches: [everything-retried, tag-error-called-auth-error, old-daemon-accepted]
---
name: With no store, a run does not start, and is recorded in the log
covers: [RUN-1, RUN-2]
each:
  fault: [unreachable, refusing]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - store: $(fault)
  - start: { run: job, route: home, unattended: true }
    expect:
      not_started: unavailable
      daemons_started: 0
      audit: [{ event: run, run: job, stage: starting }, { event: run, run: job, stage: skipped }]
---
name: The retry comes before the browser does, and can succeed
covers: [RUN-2]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - exit_node: { mac-mini: offline }
  - together:
      - start: { run: job, route: home }
        expect: { outcome: started, daemons_started: 2, elapsed: { at_least: 11s, at_most: 13s } }
      - [wait: 10s 500ms, exit_node: { mac-mini: online }]
  - { get: https://shop.example/, expect: { outcome: served, record: { failures: exit_node_offline } } }
---
name: A cancel at any moment of a start leaves nothing behind
covers: [RUN-1, RUN-5]
each:
  - { kind: sign_in, moment: lease_asked, devices: 1 }
  - { kind: sign_in, moment: lease_taken, devices: 1 }
  - { kind: sign_in, moment: daemon_started, devices: 1 }
  - { kind: sign_in, moment: joined, devices: 1 }
  - { kind: sign_in, moment: exit_chosen, devices: 1 }
  - { kind: sign_in, moment: dialling, devices: 1 }
  - { kind: oauth, moment: key_minted, devices: 0 }
  - { kind: oauth, moment: daemon_started, devices: 0 }
  - { kind: oauth, moment: joined, devices: 0 }
  - { kind: oauth, moment: exit_chosen, devices: 0 }
  - { kind: oauth, moment: dialling, devices: 0 }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { $(kind): { exit_node: mac-mini } }
  managed: proxy
# The probe keeps the start going for long enough that the cancel always comes first.
sites:
  probe.example:
    /: { delay: 1s }
runs: { probe: "https://probe.example/" }
steps:
  - together:
      - start: { run: job, route: home, unattended: true, fallback: managed }
        expect: { not_started: cancelled, elapsed: { at_most: 3s } }
      - [await: $(moment), stop: job]
  - wait: 1s
    expect:
      record: { stage: not_started, failures: cancelled, fell_back_from: absent }
      alive: { daemons: 0, guards: 0, browsers: 0, leases: 0, folders: 0, devices: $(devices) }
  - start: { run: next, route: home }
catches: [start-cannot-be-cancelled, cancelled-run-falls-back]
