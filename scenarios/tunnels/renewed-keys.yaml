name: Keys that are renewed during a run outlive its gateway
covers: [TUN-5]
each:
  fault: [restarted, rebooted]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home }
  - daemon: renews_keys
  - wait: 1m
  - { get: http://shop.example/, connection: kept, expect: served }
  - daemon: renews_keys
  - wait: 200ms
  - gateway: $(fault)
  - start: { run: second, route: home }
  - { get: https://shop.example/, expect: { outcome: served, alive: { devices: 1 } } }
catches: [keys-saved-only-at-teardown, keys-saved-only-once]
---
name: Keys that are renewed while the store is away are saved when it is back
covers: [TUN-5]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home }
  - store: refusing
  - daemon: renews_keys
  - wait: 2m
  - store: healthy
  - wait: 6s
  - gateway: restarted
  - start: { run: second, route: home }
  - { get: https://shop.example/, expect: served }
---
name: Keys that are renewed while the daemon is slow to stop are saved too
covers: [TUN-5, RUN-5]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - daemon: ignores_sigterm
  - start: { run: first, route: home }
  - browser: exits
  - await: daemon_signalled
  - daemon: renews_keys
  - wait: 1s
  - gateway: restarted
  - start: { run: second, route: home }
  - { get: https://shop.example/, expect: served }
catches: [keys-unwatched-during-stop]
