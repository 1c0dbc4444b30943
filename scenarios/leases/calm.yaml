name: Two gateways that want one device take turns
about: Nothing goes wrong here. `egress-lab sweep` adds the faults.
covers: [LEA-1]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - wait: 10m 30s
  - start: { run: second, route: home, gateway: b }
    expect: { not_started: in_use }
  - stop: first
  - start: { run: third, route: home, gateway: b }
