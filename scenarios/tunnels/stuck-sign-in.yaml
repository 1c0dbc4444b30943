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
