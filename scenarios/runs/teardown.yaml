name: Teardown keeps its order and cuts open connections, whatever sets it off
about: The invariant `teardown-in-order` judges the order.
covers: [RUN-5, RTE-2]
each:
  kind: [sign_in, oauth]
  cause: [stop: job, browser: exits, stop: gateway, start: { run: next, route: direct }]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { $(kind): { exit_node: mac-mini } }
sites:
  feed.example:
    /: { body: tick, repeat: 100, every: 1s }
steps:
  - start: { run: job, route: home, profile: work }
  - { get: http://shop.example/, connection: idle, expect: served }
  - together:
      - { get: https://feed.example/, expect: { outcome: cut, elapsed: { at_most: 5s 100ms } } }
      - { get: http://feed.example/, expect: { outcome: cut, elapsed: { at_most: 5s 100ms } } }
      - [wait: 5s, daemon: renews_keys, $(cause)]
  - wait: 1s
    expect: { record: { id: job, stage: ended, warnings: 0 }, alive: { daemons: 0, guards: 0, leases: 0, folders: 0 } }
catches:
  - save-before-cut
  - stop-before-save
  - browser-before-release
  - cut-leaves-connections
  - cut-leaves-idle-connections
  - signal-skips-teardown
  - exit-cuts-teardown-short
  - browser-exit-unnoticed
---
name: A step that hangs does not stop the later ones
covers: [RUN-5]
each:
  - { kind: sign_in, fault: { store: unreachable }, leases: 1 }
  - { kind: oauth, fault: { tailnet: control_down }, leases: 0 }
  - { kind: oauth, fault: { daemon: hangs }, leases: 0 }
  - { kind: oauth, fault: { browser: ignores_sigterm }, leases: 0 }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { $(kind): { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - $(fault)
  - together:
      - stop: job
        expect: { elapsed: { at_most: 20s }, alive: { daemons: 0, browsers: 0, folders: 0, leases: $(leases) } }
      - [wait: 10ms, { get: https://shop.example/, expect: { refused: no_route } }]
catches: [logout-awaited-for-ever, browser-never-killed]
---
name: Teardown runs once, however many ask for it
covers: [RUN-5]
each:
  moment: [state_saved, daemon_signalled, daemon_exited, lease_released, browser_signalled]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - daemon: ignores_sigterm
  - browser: ignores_sigterm
  - start: { run: job, route: home }
  # So that the next save is the teardown's.
  - wait: 1s
  - daemon: renews_keys
  - together:
      - stop: job
      - [await: $(moment), stop: job]
      - [await: $(moment), wait: 10ms, stop: gateway, stop: gateway]
  - wait: 5s
    expect: { record: { ending: stopped }, alive: { daemons: 0, guards: 0, browsers: 0, leases: 0, folders: 0 } }
---
name: Keys are saved before the stop, so a gateway that dies during a slow one loses nothing
covers: [RUN-5, TUN-5]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - daemon: ignores_sigterm
  - start: { run: job, route: home }
  - daemon: renews_keys
  - browser: exits
  - await: daemon_signalled
  - gateway: restarted
  - wait: 10m
  - start: { run: next, route: home }
catches: [stop-before-save]
---
name: A gateway that is frozen in its teardown gives up on the release, and still ends the run
covers: [RUN-5, LEA-5]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - together:
      - [wait: 1s, stop: job]
      - [await: daemon_exited, await: lease_asked, gateway: frozen, wait: 11s, gateway: thawed]
  - { wait: 1s, expect: { alive: { browsers: 0, daemons: 0 } } }
---
name: A release that arrives after its gateway was killed is in order
covers: [RUN-5, RUN-4]
routes:
  managed: proxy
steps:
  - start: { run: job, route: managed, profile: work }
  - together:
      - [wait: 1s, { stop: job, expect: unanswered }]
      - [await: lease_asked, gateway: restarted]
---
name: A teardown goes on when the time for its logout runs out in a freeze
covers: [RUN-5]
each:
  moment: [2ms, 2500us, 3ms]
seed: 6
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - together:
      - stop: job
      - [wait: $(moment), gateway: frozen, wait: 3s, gateway: thawed]
  - { wait: 1s, expect: { alive: { daemons: 0, browsers: 0 } } }
---
name: A gateway that was frozen when its command exited ends the run once it thaws
covers: [RUN-5]
each:
  n: [1, 2, 3]
seed: $(n)
runs: {}
steps:
  - start: { run: job }
  - gateway: frozen
  - browser: exits
  - wait: 1s
  - together:
      - get: https://shop.example/
      - [wait: 1s, gateway: thawed]
  - { get: https://shop.example/, expect: { refused: no_route } }
