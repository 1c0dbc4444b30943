name: Each OAuth run has one short-lived key, outlives it, and leaves no node behind
covers: [TUN-4]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
    expect:
      key: { reusable: false, ephemeral: true, preauthorized: true, seconds: 300 }
      alive: { devices: 1, leases: 0 }
  - wait: 20m
  - { get: https://shop.example/, expect: { outcome: served, seen_from: mac-mini } }
  - daemon: ignores_sigterm
  - { stop: job, expect: { alive: { devices: 0, daemons: 0, folders: 0 } } }
catches: [reusable-key, key-lives-90-days, client-secret-given-to-daemon, no-logout, run-ends-with-its-key]
---
name: OAuth runs on one route can be parallel
covers: [TUN-4]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - together:
      - start: { run: one, route: home, gateway: a }
      - start: { run: two, route: home, gateway: b }
  - { get: https://shop.example/, run: one, expect: { outcome: served, alive: { daemons: 2, devices: 2 } } }
  - stop: one
  - { get: https://shop.example/, run: two, expect: served }
catches: [oauth-route-leased]
---
name: A revoked client starts no further run, and the one that has joined goes on
covers: [TUN-4, RUN-2]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: one, route: home, gateway: a }
  - tailnet: client_revoked
  - start: { run: two, route: home, gateway: b }
    expect: { not_started: auth_failed, daemons_started: 0 }
  - { get: https://shop.example/, run: one, expect: served }
---
name: Keys that an ephemeral node renews while it logs out are owed no save
covers: [TUN-4, RUN-5]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - together:
      - [await: logging_out, daemon: renews_keys]
      - [wait: 1s, stop: job]
