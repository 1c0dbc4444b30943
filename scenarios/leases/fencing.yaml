name: A former holder can neither save its old keys nor release its successor's lease
source: https://github.com/agentscope-ai/agentscope/issues/2728
covers: [LEA-4]
gateways: [a, b, c]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - gateway: { a: frozen }
  - wait: 10m 1s
  - start: { run: second, route: home, gateway: b }
  - daemon: renews_keys
  - stop: second
  - start: { run: third, route: home, gateway: b }
  - gateway: { a: thawed }
  - wait: 1s
  - start: { run: fourth, route: home, gateway: c }
    expect: { not_started: in_use }
  - gateway: { b: killed }
  - wait: 10m
  - start: { run: fourth, route: home, gateway: c }
catches: [no-fencing, release-unfenced]
---
name: A run starts with the keys that were saved last, even just after it first read the route
covers: [LEA-4, TUN-5]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - daemon: renews_keys
  - store: { slow: 1s, for: b }
  - together:
      - start: { run: second, route: home, gateway: b }
      - [wait: 100ms, stop: first]
catches: [state-read-before-lease]
---
name: The lease is kept for as long as the daemon lives
covers: [LEA-5]
each:
  fault: [daemon: ignores_sigterm, daemon: hangs, guard: frozen]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - $(fault)
  - together:
      - { stop: first, expect: { alive: { daemons: 0, leases: 0, folders: 0 }, elapsed: { at_most: 5s } } }
      - [wait: 100ms, { start: { run: second, route: home, gateway: b }, expect: { not_started: in_use } }]
  - start: { run: second, route: home, gateway: b }
catches: [release-before-exit, sigterm-trusted, guard-trusted-to-answer]
---
name: A daemon that outlives SIGKILL keeps its lease and its slot
covers: [LEA-5, RTE-3, RUN-2]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home }
  - daemon: stuck
  - { stop: first, expect: { alive: { daemons: 1, leases: 1, browsers: 0 }, record: { warnings: 1 } } }
  - start: { run: second, route: direct }
    expect: { not_started: busy, record: { id: second, failures: "busy, busy" } }
  - wait: 10m
  - start: { run: second, route: home }
catches: [kill-taken-for-exit]
