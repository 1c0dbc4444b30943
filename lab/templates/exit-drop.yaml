name: When the exit node goes, nothing leaves by another way
covers: [RTE-4]
each:
  fault: [offline, deleted]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - get: https://shop.example/
    expect: { outcome: served, seen_from: mac-mini }
  - exit_node: { mac-mini: $(fault) }
  - get: https://shop.example/
    expect: { reached: [] }
catches: [own-resolver-as-fallback]
