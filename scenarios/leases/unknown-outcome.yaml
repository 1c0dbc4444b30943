name: A write whose answer is lost is settled, so the run starts at the first attempt
covers: [LEA-6]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - store: loses_one_reply
  - start: { run: job, route: home }
  - store: loses_one_reply
  - { stop: job, expect: { record: { failures: absent, warnings: 0 }, alive: { leases: 0 } } }
  - store: loses_one_reply
  - add_route: { managed: proxy }
catches: [unknown-write-taken-for-failure, own-lease-taken-for-another]
---
name: A lease that may not have been written starts no daemon
covers: [LEA-6]
each:
  fault: [loses_writes, loses_replies]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - store: { is: $(fault), for: a }
  - start: { run: first, route: home, gateway: a }
    expect: { not_started: unavailable, daemons_started: 0 }
  - start: { run: second, route: home, gateway: b }
catches: [unknown-write-taken-for-success]
---
name: A lease that is still on its way when the run is cancelled does not block the route
covers: [LEA-6, RUN-1]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - store: { late_writes: 2s }
  - together:
      - { start: { run: first, route: home }, expect: { not_started: cancelled } }
      - [await: lease_asked, store: healthy, stop: first]
  - { wait: 5s, expect: { alive: { leases: 0 } } }
  - start: { run: second, route: home }
catches: [release-only-if-seen]
---
name: A write that lands after its gateway was killed is nothing to the next run there
covers: [LEA-4]
runs: {}
steps:
  - start: { run: first, profile: work }
  - store: { late_writes: 2s }
  - await: lease_asked
  - gateway: restarted
  - store: healthy
  - wait: 11m
  - start: { run: next }
  - { get: https://shop.example/, expect: served }
