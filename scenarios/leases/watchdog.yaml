name: A holder that cannot renew stops 30 seconds before the next run can start
source: https://github.com/cilium/cilium/pull/42920
about: Its state has changed and cannot be saved, and its daemon ignores SIGTERM. Neither may delay the stop.
covers: [LEA-3, LEA-1, RUN-5]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
sites:
  feed.example:
    /: { body: tick, repeat: 100, every: 10s }
steps:
  - daemon: ignores_sigterm
  - start: { run: first, route: home, gateway: a }
  - store: { unreachable_from: a }
  - together:
      - { get: http://feed.example/, expect: { outcome: cut, elapsed: { at_least: 9m 29s, at_most: 9m 30s } } }
      - - { wait: 9m 31s, expect: { alive: { daemons: 0, leases: 1 } } }
        - { get: https://shop.example/, expect: { refused: no_route } }
  - start: { run: second, route: home, gateway: b }
    expect: { not_started: in_use }
  - wait: 30s
  - start: { run: second, route: home, gateway: b }
  - { get: https://shop.example/, expect: served }
catches: [no-watchdog, watchdog-at-expiry]
---
name: The daemon of a frozen gateway stops before its lease ends, and the thawed gateway sends nothing
covers: [LEA-3, LEA-4]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - gateway: { a: frozen }
  - { wait: 9m 31s, expect: { alive: { daemons: 0 } } }
  - wait: 30s
  - start: { run: second, route: home, gateway: b }
  - gateway: { a: thawed }
  - { get: https://shop.example/, run: first, expect: { refused: no_route } }
  - { wait: 1s, expect: { record: { id: first, ending: lease_lost }, alive: { daemons: 1, browsers: 1, leases: 1 } } }
catches: [guard-has-no-deadline]
---
name: The daemon of a killed gateway stops at once, and other machines get its route when the lease expires
covers: [LEA-3, LEA-5]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home }
  - gateway: killed
  - { wait: 100ms, expect: { alive: { daemons: 0, guards: 0, browsers: 0, folders: 0, leases: 1 } } }
  - wait: 2m
  - start: { run: second, route: home, gateway: b }
    expect: { not_started: in_use, body_contains: "the run first (process 1 on machine-0), whose lease ends in 7m 59s" }
  - wait: 8m
  - start: { run: second, route: home, gateway: b }
catches: [guard-outlives-gateway, guard-leaves-keys, lease-never-expires, holder-unnamed]
---
name: A gateway that is killed at any moment leaves a route that works again at once
covers: [LEA-5, TUN-5]
each:
  moment: [lease_asked, lease_taken, daemon_started, joined, exit_chosen, dialling, browser_started, state_saved, daemon_signalled, daemon_exited, lease_released]
tailnet:
  exit_nodes: [mac-mini, office]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - together:
      - - { start: { run: first, route: home }, expect: { one_of: [started, unanswered] } }
        - { stop: first, expect: { one_of: [status: 200, unanswered] } }
      - [await: $(moment), gateway: killed]
  - { wait: 1s, expect: { alive: { daemons: 0, guards: 0, browsers: 0, folders: 0 } } }
  - gateway: restarted
  - start: { run: second, route: home }
---
name: A holder counts from when it asked, however late the store's answer comes
source: https://github.com/etcd-io/etcd/issues/11456
covers: [LEA-3, LEA-1]
gateways: [a, b]
runs: { lease: 10s, start: 1m }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - together:
      - start: { run: first, route: home, gateway: a }
        expect: { not_started: in_use, daemons_started: 0, record: { id: first, failures: "unavailable, in_use" } }
      - - await: lease_taken
        - gateway: { a: frozen }
        - wait: 11s
        - start: { run: second, route: home, gateway: b }
        - gateway: { a: thawed }
  - { get: https://shop.example/, expect: served }
catches: [lease-counted-from-answer]
---
name: A renewal that is answered late does not stretch the holder's time
covers: [LEA-3]
gateways: [a, b]
runs: { lease: 20s }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  # Once the daemon's state is saved, the next write is a renewal.
  - wait: 1s
  - store: { slow: 3s, for: a }
  - await: lease_asked
  - store: { unreachable_from: a }
  - wait: 17s 100ms
  - start: { run: second, route: home, gateway: b }
    expect: { outcome: started, record: { id: second, failures: absent } }
catches: [renewal-counted-from-answer]
