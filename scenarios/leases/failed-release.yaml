name: A run that ends while the store is away for 3 seconds loses nothing
covers: [LEA-5, TUN-5, RUN-3]
each:
  fault: [refusing, unreachable]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, profile: work, gateway: a }
  - wait: 1s
  - store: $(fault)
  - daemon: renews_keys
  - together:
      - gateway: { a: terminated }
      - [wait: 3s, store: healthy]
  - { wait: 5s, expect: { alive: { leases: 0 }, record: { stage: ended, warnings: 0 } } }
  - start: { run: second, route: home, profile: work, gateway: b }
  - { get: https://shop.example/, expect: served }
catches: [last-save-not-retried]
---
name: A gateway that is about to exit repeats its release and its last record
covers: [LEA-5, RUN-3]
each:
  profile: [{ run: job, profile: work }, { run: job }]
runs: {}
steps:
  - start: $(profile)
  - { get: https://shop.example/, expect: served }
  - store: refusing
  - together:
      - gateway: terminated
      - [wait: 3s, store: healthy]
  - { wait: 1s, expect: { alive: { leases: 0 }, record: { stage: ended, warnings: 0 } } }
catches: [release-not-retried, last-record-not-retried]
---
name: A release that fails for minutes is repeated beside the next run
covers: [LEA-5]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - store: { is: loses_writes, for: a }
  - { stop: first, expect: { alive: { leases: 1, daemons: 0, browsers: 0 } } }
  - start: { run: next, route: direct, gateway: a }
  - { get: http://shop.example/, connection: kept, expect: served }
  - wait: 2m
  - store: healthy
  - { wait: 6s, expect: { alive: { leases: 0 } } }
  - start: { run: second, route: home, gateway: b }
  - { get: https://shop.example/, run: next, expect: served }
catches: [release-given-up]
