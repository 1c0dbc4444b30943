name: A holder that cannot renew its lease stops before the next run starts
covers: [LEA-1, LEA-3]
# Two machines that share one store.
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  # One signed-in device, which only one run may use at a time.
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - store: { unreachable_from: a }
  - start: { run: second, route: home, gateway: b }
    expect: { not_started: in_use }
  - wait: 10m
    expect: { alive: { daemons: 0, browsers: 0 } }
  - start: { run: second, route: home, gateway: b }
  - get: https://shop.example/
    expect: { outcome: served, seen_from: mac-mini }
catches: [no-watchdog]
