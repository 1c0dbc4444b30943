name: The browser gets the exit's time zone and language, and no way around the gateway
covers: [RUN-6]
runs: { locate: "https://where.example/json" }
sites:
  where.example:
    /json: { body: '{"timezone":"Europe/Berlin","languages":"de-DE,en"}' }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini, time_zone: America/Chicago, language: en-US } }
steps:
  - start: { run: job, route: home }
    expect:
      seen_from: mac-mini
      browser: { time_zone: Europe/Berlin, language: de_DE, no_proxy: absent, control_socket: absent }
      record: { warnings: 0 }
catches: [locale-not-applied, errand-leaves-directly, no-proxy-inherited]
---
name: A failed lookup warns, and the route's own locale applies
covers: [RUN-6]
each:
  answer:
    - { status: 429, body: '{"error":true}' }
    - { body: '{"timezone":"Europe/Berlin"}', delay: 1h }
    - { body: '{"timezone":":/etc/shadow"}' }
    - { redirect: "http://$(lan)/" }
runs: { locate: "https://where.example/" }
sites:
  where.example:
    /: $(answer)
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini, time_zone: America/Chicago, language: en-US } }
steps:
  - start: { run: job, route: home }
    expect:
      reached: [public]
      elapsed: { at_most: 4s }
      browser: { time_zone: America/Chicago, language: en_US }
      record: { warnings: 1 }
catches: [lookup-failure-is-fatal, time-zone-unchecked]
---
name: The probe and the lookup are judged like any request
covers: [RUN-6]
runs: { probe: "https://check.example/", locate: "https://where.example/" }
tailnet:
  exit_nodes: [mac-mini]
  dns:
    check.example: { first: public, until: 1m, then: lan }
    where.example: peer
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - { start: { run: job, route: home }, expect: { reached: [public], record: { warnings: 1 } } }
  - wait: 1m
  - start: { run: late, route: home }
    expect: { not_started: egress_failed, body_contains: private_destination, reached: [] }
  - reload: { deny: [check.example] }
  - start: { run: denied, route: home }
    expect: { not_started: misconfigured, body_contains: Set `probe`, lookups: 0 }
catches: [errand-unjudged]
---
name: Under an allow list, a route is proved at an origin that the list has
covers: [RUN-6, TUN-3]
policy:
  allow: [https://shop.example]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - { get: https://shop.example/, expect: served }
  - { get: https://other.example/, expect: { refused: origin_not_granted } }
catches: [probe-ignores-allow-list]
