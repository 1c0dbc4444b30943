name: A run whose route fails goes nowhere else, unless its schedule says so
covers: [RUN-3]
each:
  - { unattended: false, stage: not_started }
  - { unattended: true, stage: skipped }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
  managed: proxy
steps:
  - exit_node: { mac-mini: offline }
  - start: { run: job, route: home, unattended: $(unattended) }
    expect:
      not_started: exit_node_offline
      reached: []
      record: { stage: $(stage), route: home, failures: "exit_node_offline, exit_node_offline" }
  - { control: GET /runs, expect: { body_contains: $(stage) } }
  - start: { run: chosen, route: managed }
catches: [auto-fallback, skipped-run-unrecorded]
---
name: A schedule's fallback comes after the retry, and the record names the change
covers: [RUN-3]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
  managed: proxy
steps:
  - { start: { run: asked, route: home, fallback: managed }, expect: { status: 400, reached: [] } }
  - start: { run: sound, route: home, unattended: true, fallback: managed }
    expect: { seen_from: mac-mini, record: { id: sound, route: home, fell_back_from: absent } }
  - exit_node: { mac-mini: offline }
  # A task that is running never changes route.
  - { get: https://shop.example/, expect: { outcome: failed, reached: [] } }
  - start: { run: job, route: home, unattended: true, fallback: managed }
    expect:
      record: { id: job, route: managed, fell_back_from: home, failures: "exit_node_offline, exit_node_offline" }
  - exit_node: { mac-mini: online }
  - { get: https://shop.example/, expect: { outcome: served, seen_from: upstream } }
catches: [fallback-unrecorded, attended-run-may-fall-back]
---
name: A run that did not need its fallback never uses it
about: Nothing here is expected of the request, so that only the invariant judges it.
covers: [RUN-3, RTE-4]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home, unattended: true, fallback: direct }
  - { get: https://shop.example/, expect: served }
  - exit_node: { mac-mini: offline }
  - get: "https://$(public)/"
catches: [direct-when-exit-node-fails]
---
name: A run that has fallen back does not depend on the lease of the route that failed
covers: [RUN-3]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - together:
      - start: { run: job, route: home, unattended: true, fallback: direct }
      - [await: daemon_started, store: unreachable, exit_node: { mac-mini: asleep }]
  - wait: 11m
  - { get: https://shop.example/, expect: served }
