name: A sign-in route restores its device for each run, and keeps keys that were renewed
covers: [TUN-5, RUN-5]
each:
  when: [renews_keys, renews_keys_on_stop]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - daemon: $(when)
  - { stop: first, expect: { alive: { devices: 1, folders: 0 } } }
  - start: { run: second, route: home, gateway: b }
  - { get: https://shop.example/, expect: { outcome: served, seen_from: mac-mini, alive: { devices: 1 } } }
catches: [logout-on-sign-in-route, state-never-saved, no-save-after-stop, key-file-left-behind, state-stored-in-plain]
---
name: A device that has expired or been removed is signed in again by a person, never by a run
covers: [TUN-5, RUN-2]
each:
  fault: [devices_expired, devices_removed]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - tailnet: $(fault)
  - start: { run: job, route: home }
    expect: { not_started: login_expired, body_contains: route sign-in home, record: { failures: login_expired } }
  - sign_in: home
  - start: { run: job, route: home }
catches: [expired-login-waited-for]
---
name: A sign-in that nobody approves ends, leaves nothing behind, and starts no run
covers: [TUN-5]
tailnet:
  exit_nodes: [mac-mini]
steps:
  - tailnet: nobody_approves
  - add_route: { home: { sign_in: { exit_node: mac-mini } } }
    expect: { alive: { daemons: 0, leases: 0, folders: 0, devices: 0 } }
  - start: { run: job, route: home }
    expect: { not_started: login_expired, daemons_started: 0 }
  - tailnet: working
  - sign_in: home
  - start: { run: job, route: home }
---
name: A sealed device that is moved to another route or owner does not open
covers: [TUN-5, VLT-1]
each:
  - { owner: alice, route: office }
  - { owner: mallory, route: home }
tailnet:
  exit_nodes: [mac-mini]
routes:
  alice/home: { sign_in: { exit_node: mac-mini } }
  $(owner)/$(route): { sign_in: { exit_node: mac-mini } }
steps:
  - copy_secret: { from: alice/home, to: $(owner)/$(route) }
  - start: { run: thief, route: $(route), owner: $(owner) }
    expect: { not_started: misconfigured, body_contains: for another route, daemons_started: 0 }
  - start: { run: job, route: home, owner: alice }
catches: [blob-not-bound-to-route, blob-not-bound-to-owner]
---
name: A whole route that is copied to another owner's place is not that owner's
covers: [TUN-5]
tailnet:
  exit_nodes: [mac-mini]
routes:
  alice/home: { sign_in: { exit_node: mac-mini } }
  mallory/home: { sign_in: { exit_node: mac-mini } }
steps:
  - copy_secret: { from: alice/home, to: mallory/home, with_route: true }
  - start: { run: thief, route: home, owner: mallory }
    expect: { not_started: unknown_route, daemons_started: 0 }
  - start: { run: job, route: home, owner: alice }
---
name: Under another master key nothing opens, and nothing more is sealed
covers: [VLT-1]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - vault: other_key
  - start: { run: job, route: home }
    expect: { not_started: misconfigured, body_contains: another master key }
  - { add_route: { managed: proxy }, expect: { status: 409, body_contains: another master key } }
  - vault: working
  - start: { run: job, route: home }
catches: [master-key-ignored, two-master-keys-in-one-store]
