name: A run's daemon is private, sends no logs, and takes no routes or connections
about: The invariants also check that it gets none of the gateway's environment.
covers: [TUN-1, TUN-2, AUD-2]
each:
  - { kind: oauth, in_memory: true }
  - { kind: sign_in, in_memory: false }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { $(kind): { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
    expect:
      daemons_started: 1
      daemon:
        userspace: true
        private_folder: true
        state_in_memory: $(in_memory)
        uploads_logs: false
        listens: false
        accepts_routes: false
        lan_access: false
        accepts_connections: false
catches: [environment-inherited, daemon-proxy-listener, logs-uploaded, subnet-routes-accepted, shields-down]
---
name: The exit node is matched by id, address or host name
covers: [TUN-3]
each:
  called: [n2CNTRL, 100.64.0.2, Studio, office]
tailnet:
  exit_nodes: [mac-mini, { name: office, host_name: Studio }]
routes:
  home: { oauth: { exit_node: $(called) } }
steps:
  - start: { run: job, route: home }
  - { get: https://shop.example/, expect: { outcome: served, seen_from: office } }
catches: [any-exit-node-taken]
---
name: A host name that two peers share is no match
covers: [TUN-3]
tailnet:
  exit_nodes: [{ name: mine, host_name: mac-mini }, { name: theirs, host_name: mac-mini }]
routes:
  by-name: { oauth: { exit_node: mac-mini } }
  by-address: { oauth: { exit_node: 100.64.0.2 } }
steps:
  - start: { run: guess, route: by-name }
    expect: { not_started: exit_node_unusable, body_contains: several devices, reached: [] }
  - start: { run: sure, route: by-address }
    expect: { outcome: started, seen_from: theirs }
catches: [duplicate-host-name-guessed]
---
name: A run waits for its exit node to come online, and then proves the route
covers: [TUN-3, RUN-1]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - exit_node: { mac-mini: offline }
  - together:
      - start: { run: job, route: home }
        expect: { outcome: started, seen_from: mac-mini, reached: [public], daemons_started: 1 }
      - [wait: 6s, exit_node: { mac-mini: online }]
catches: [offline-exit-not-awaited, route-not-proved]
---
name: An exit node that a new daemon does not list yet is waited for
covers: [TUN-3]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - tailnet: control_slow
  - start: { run: job, route: home }
  - { get: https://shop.example/, expect: { outcome: served, seen_from: mac-mini } }
catches: [peers-expected-at-once]
---
name: Keys that a gateway and its guard leave on disk when both are killed go at the restart
covers: [TUN-1, AUD-2]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - guard: frozen
  - gateway: killed
  - { guard: killed, expect: { alive: { folders: 1 } } }
  - gateway: restarted
  - { wait: 1s, expect: { alive: { folders: 0 } } }
catches: [restart-leaves-keys-on-disk]
