name: A release that the store fails for one of a run's two leases is tried again
covers: [LEA-5]
tailnet:
  exit_nodes: [mac-mini]
  approval: 15ms
routes:
  home: { sign_in: { exit_node: mac-mini } }
each:
  - record: route
  - record: lease
steps:
  - start: { run: job, route: home, profile: work }
  - store: { is: refusing, on: $(record) }
  - together:
      - [stop: job]
      - [wait: 2s, store: healthy]
  - { wait: 1s, expect: { alive: { leases: 0 } } }
---
name: One write that the store loses, or one request that it refuses, does not cost a start
covers: [LEA-6, RUN-2]
runs: {}
each:
  - fault: { is: loses_one_write, on: lease }
  - fault: { is: refuses_once, on: lease, after: 1 }
steps:
  - store: $(fault)
  - start: { run: job, profile: work }
  - { get: http://shop.example/, expect: served }
---
name: A store that rejects the gateway's login is misconfigured, and is not asked again
covers: [RUN-2]
runs: { store: postgres }
steps:
  - store: rejects_login
  - { start: { run: job, profile: work }, expect: { not_started: misconfigured } }
  - store: healthy
  - start: { run: job, profile: work }
---
name: A lease is kept until the daemon is gone, though the script around it has exited
covers: [LEA-5]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - daemon: outlives_script
  - { stop: job, expect: { status: 200, alive: { daemons: 0, leases: 0 } } }
