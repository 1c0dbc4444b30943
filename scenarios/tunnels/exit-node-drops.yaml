name: When the exit node goes, requests fail and nothing leaves by another way
about: The stock daemon would dial from the gateway's own address.
covers: [RTE-4]
each:
  fault: [offline, deleted, key_expired, unapproved]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - { get: https://shop.example/, expect: { outcome: served, seen_from: mac-mini } }
  - exit_node: { mac-mini: $(fault) }
  - get: https://shop.example/
    expect: { outcome: failed, body_contains: exit_node_lost, reached: [], lookups: 0 }
  - get: "https://$(public)/"
    expect: { outcome: failed, body_contains: exit_node_lost, reached: [], elapsed: { at_most: 1s } }
  - exit_node: { mac-mini: online }
  - { get: https://shop.example/, expect: { outcome: served, seen_from: mac-mini } }
catches: [direct-when-exit-node-fails, daemon-trusted-to-fail-closed, stale-exit-status-believed]
---
name: An exit node that sleeps while it still shows as online makes requests time out
covers: [RTE-4, CAP-3]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
sites:
  feed.example:
    /: { body: tick, repeat: 600, every: 1s }
steps:
  - start: { run: job, route: home }
  - together:
      - { get: http://feed.example/, expect: { outcome: cut, elapsed: { at_least: 10m, at_most: 610s } } }
      - - wait: 5s
        - exit_node: { mac-mini: asleep }
        - get: "https://$(public)/"
          expect: { outcome: failed, reached: [], elapsed: { at_most: 16s } }
---
name: When the daemon loses its login or hangs, requests fail and nothing leaves by another way
covers: [RTE-4]
each:
  fault: [daemon: logs_out, daemon: hangs, tailnet: devices_expired, tailnet: devices_removed]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - $(fault)
  - { get: "https://$(public)/", expect: { outcome: failed, reached: [] } }
  - { get: https://shop.example/, expect: { reached: [], lookups: 0 } }
  - { stop: job, expect: { alive: { daemons: 0, folders: 0 } } }
---
name: When the daemon or its guard dies, the run ends
covers: [RTE-4, RUN-5]
each:
  fault: [daemon: crashes, guard: killed]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - $(fault)
  - wait: 1s
    expect:
      record: { stage: ended, ending: daemon_exited }
      alive: { daemons: 0, browsers: 0, leases: 0, folders: 0 }
  - { get: https://shop.example/, expect: { refused: no_route } }
  - start: { run: next, route: home }
catches: [daemon-exit-unnoticed]
---
name: An exit node that goes just before the daemon's own check is not replaced by this machine
covers: [RTE-4]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - exit_node: { mac-mini: deleted_before_dial }
  - { get: http://shop.example/, expect: { outcome: failed, reached: [] } }
catches: [fail-closed-setting-dropped, dial-self-followed]
---
name: A daemon that no longer heeds its fail-closed setting is not asked to dial without an exit node
about: That setting is a debug switch, which any release may drop.
covers: [RTE-4]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - daemon: ignores_setting
  - start: { run: job, route: home }
  - exit_node: { mac-mini: deleted }
  - { get: "http://$(public)/", expect: { outcome: failed, reached: [] } }
catches: [no-check-before-dial]
---
name: If the exit node goes between the daemon's check and its dial, no payload follows
covers: [RTE-4]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - exit_node: { mac-mini: deleted_during_dial }
  - { get: http://shop.example/, expect: { status: 502, body_contains: exit_node_lost, site_got: [] } }
catches: [no-check-after-dial]
---
name: In that same instant, no connection comes from the gateway's own address
covers: [RTE-4]
known_gap: The daemon opens an empty connection to the allowed address. Only a firewall around it prevents that.
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - exit_node: { mac-mini: deleted_during_dial }
  - { get: http://shop.example/, expect: { reached: [] } }
---
name: If the exit node is back before that connection is made, no payload follows either
covers: [RTE-4]
known_gap:
  breaks: one-exit-per-run
  says: the daemon sent traffic
  why: Both of the gateway's checks see a sound exit node, so the connection is used. Only a firewall around the daemon prevents that.
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - exit_node: { mac-mini: deleted_during_dial }
  - together:
      - { get: "http://$(public)/", expect: { one_of: [served, failed] } }
      - [await: dialling, exit_node: { mac-mini: online }]
