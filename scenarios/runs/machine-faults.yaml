name: A device whose keys cannot be put on the disk does not start, and keeps them
covers: [RUN-1, TUN-5]
each:
  fault: [no_folders, full]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - disk: $(fault)
  - start: { run: first, route: home }
    expect: { not_started: unavailable, daemons_started: 0, alive: { folders: 0, leases: 0 } }
  - disk: working
  - start: { run: second, route: home }
  - { get: http://shop.example/, expect: served }
---
name: A holder that could get no lock is not taken for dead
covers: [LEA-5, RUN-4]
gateways: [a, b]
steps:
  - disk: no_locks
  - start: { run: first, profile: work }
  - disk: working
  - start: { run: second, profile: work, gateway: b }
    expect: { not_started: busy }
  - { get: http://shop.example/, run: first, expect: served }
---
name: A run does not follow its daemon to another exit node
covers: [RTE-4]
tailnet:
  exit_nodes: [mac-mini, office]
routes:
  shared: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: none }
  - { get: http://shop.example/, expect: { outcome: served, seen_from: mac-mini } }
  - daemon: changes_exit
  - { get: http://other.example/, expect: { reached: [], body_contains: exit_node_lost } }
