name: A secret does not open once its route names another service
covers: [TUN-4, TUN-5, VLT-1]
each:
  - { route: shared, field: via.oauth.api, to: "https://other.example" }
  - { route: home, field: via.sign_in.login_server, to: "https://other.example" }
  - { route: managed, field: via.proxy.url, to: "http://other.example:8080" }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
  shared: { oauth: { exit_node: mac-mini } }
  managed: proxy
steps:
  - start: { run: first, route: $(route) }
  - { get: http://shop.example/, expect: served }
  - stop: first
  - edit_record: { route: $(route), field: $(field), to: $(to) }
  - start: { run: second, route: $(route) }
    expect: { not_started: misconfigured, daemons_started: 0, reached: [] }
---
name: A damaged lease keeps a second run out, and counts again once it is restored
covers: [LEA-6, RUN-4]
each:
  damage: [truncated, misshapen, from_later_version]
gateways: [a, b]
routes:
  managed: proxy
steps:
  - start: { run: first, route: managed, profile: work }
  - edit_record: { lease: work, is: $(damage) }
  - start: { run: second, profile: work, gateway: b }
    expect: { not_started: misconfigured }
  - edit_record: { lease: work, is: restored }
  - start: { run: second, profile: work, gateway: b }
    expect: { not_started: busy }
  - { get: http://shop.example/, run: first, expect: served }
