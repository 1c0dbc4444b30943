name: A sign-in route serves one run at a time
covers: [LEA-1]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - start: { run: second, route: home, gateway: b }
    expect: { not_started: in_use, daemons_started: 0, record: { id: second, failures: "in_use, in_use" } }
  - { get: https://shop.example/, run: first, expect: served }
  - stop: first
  - start: { run: second, route: home, gateway: b }
catches: [no-lease, lease-never-released]
---
name: Of several gateways that race for a route, one gets it
covers: [LEA-1]
gateways: [a, b, c, d]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  # Every gateway reads the free route before any write arrives.
  - store: { late_writes: 100ms }
  - together:
      - { start: { run: one, route: home, gateway: a }, expect: &either { one_of: [started, not_started: in_use] } }
      - { start: { run: two, route: home, gateway: b }, expect: *either }
      - { start: { run: three, route: home, gateway: c }, expect: *either }
      - { start: { run: four, route: home, gateway: d }, expect: *either }
  - { wait: 1s, expect: { alive: { daemons: 1, browsers: 1, leases: 1 } } }
catches: [lost-swap-taken-for-won]
---
name: A run keeps its lease for as long as it lasts
covers: [LEA-2]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - wait: 1h
  - start: { run: second, route: home, gateway: b }
    expect: { not_started: in_use }
  - { get: https://shop.example/, run: first, expect: { outcome: served, seen_from: mac-mini } }
catches: [no-lease-renewal, guard-not-told-of-renewal]
---
name: A store that is away for some minutes costs a run nothing
covers: [LEA-2]
each:
  fault: [unreachable, refusing, loses_writes, loses_replies]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - store: $(fault)
  - wait: 9m 15s
  - store: healthy
  - wait: 10m
  - { get: https://shop.example/, expect: served }
catches: [failed-renewal-not-retried]
---
name: No gateway's calendar decides whether a lease has expired
covers: [LEA-1, LEA-3]
each:
  jump: [{ b: +1h }, { a: -1h }, { a: +1h }, { store: -1h }]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - clock: $(jump)
  - wait: 4m
  - start: { run: second, route: home, gateway: b }
    expect: { not_started: in_use }
  - { get: https://shop.example/, run: first, expect: served }
catches: [expiry-by-own-calendar]
---
name: A store whose clock leaps ahead does not let two daemons hold one key
covers: [LEA-1]
known_gap:
  why: The store's clock is the only one that the gateways share. The holder finds out at its next renewal.
  breaks: one-daemon-per-key
  says: got the keys
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - clock: { store: +1h }
  - start: { run: second, route: home, gateway: b }
  - wait: 3m 1s
    expect: { record: { id: first, ending: lease_lost }, alive: { daemons: 1, leases: 1 } }
catches: [fenced-renewal-ignored]
