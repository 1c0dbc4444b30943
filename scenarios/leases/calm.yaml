name: Two gateways that want one device take turns
about: Nothing goes wrong here. `egress-lab sweep` adds the faults.
covers: [LEA-1]
gateways: [a, b]
runs: { lease: 20s }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - start: { run: second, route: home, gateway: b }
    expect: { not_started: in_use }
  - wait: 30s
  - stop: first
  - start: { run: second, route: home, gateway: b }
  - { get: https://shop.example/, expect: served }
