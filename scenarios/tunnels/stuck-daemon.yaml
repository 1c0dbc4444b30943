name: A sign-in whose daemon outlives SIGKILL does not leave the device's keys on disk
covers: [TUN-5]
each:
  # It dies while the gateway runs, or only after that has stopped.
  pause: [6m, 1s]
tailnet:
  exit_nodes: [mac-mini]
steps:
  - daemon: stuck
  - add_route: { home: { sign_in: { exit_node: mac-mini } } }
  - wait: $(pause)
catches: [stuck-sign-in-keeps-keys]
---
name: A daemon that hangs and outlives SIGKILL is not taken for dead when its socket's backlog is full
covers: [RTE-3]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home }
  - daemon: hangs
  - daemon: stuck
  - stop: first
  - wait: 2m
  - start: { run: second, route: direct }
    expect: { not_started: busy }
  - wait: 3m
  - start: { run: second, route: direct }
catches: [full-backlog-taken-for-exit]
