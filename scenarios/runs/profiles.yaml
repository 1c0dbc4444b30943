name: One profile is never live on two routes at once, fallback or not
covers: [RUN-4]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
  managed: proxy
steps:
  - start: { run: first, route: home, profile: work, gateway: a }
  - { get: https://shop.example/, expect: served }
  - start: { run: second, route: home, profile: work, gateway: b, unattended: true, fallback: managed }
    expect: { not_started: busy, reached: [], record: { id: second, failures: "in_use, in_use, busy, busy" } }
  - start: { run: other, route: managed, profile: personal, gateway: b }
  - stop: first
  - start: { run: second, route: managed, profile: work, gateway: b }
catches: [profile-not-leased]
---
name: Runs on one route share a profile, and it is free when the last has ended
covers: [RUN-4]
gateways: [a, b, c]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
  managed: proxy
steps:
  - start: { run: one, route: home, profile: work, gateway: a }
  - start: { run: two, route: home, profile: work, gateway: b }
  - wait: 30m
  - stop: one
  - { start: { run: three, route: managed, profile: work, gateway: c }, expect: { not_started: busy } }
  - stop: two
  - start: { run: three, route: managed, profile: work, gateway: c }
catches: [profile-never-shared]
---
name: The direct routes of two machines are two addresses
covers: [RUN-4]
gateways: [a, b]
steps:
  - start: { run: one, route: direct, profile: work, gateway: a }
  - { start: { run: two, route: direct, profile: work, gateway: b }, expect: { not_started: busy } }
  - { get: https://shop.example/, run: one, expect: served }
catches: [direct-routes-taken-for-one]
---
name: A gateway that was frozen past its profile's lease sends nothing more, with no daemon to stop it
covers: [RUN-4, LEA-3]
gateways: [a, b]
policy:
  limits: { idle: 1h }
routes:
  managed: proxy
steps:
  - start: { run: first, route: direct, profile: work, gateway: a }
  - together:
      # Several, so that one of them wakes before the watchdog does.
      - &upload
        request: { method: PUT, url: https://shop.example/, body: part, repeat: 40, every: 20s }
        expect: cut
      - *upload
      - *upload
      - *upload
      - *upload
      - - wait: 1m
        - gateway: { a: frozen }
        - wait: 10m
        - start: { run: second, route: managed, profile: work, gateway: b }
        - { get: https://shop.example/, expect: served }
        - gateway: { a: thawed }
catches: [relay-waits-for-watchdog]
---
name: A route that was removed and added again is another route
covers: [RUN-4]
gateways: [a, b]
tailnet:
  exit_nodes: [mac-mini, office]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: one, route: home, profile: work, gateway: a }
  - remove_route: home
  - add_route: { home: { oauth: { exit_node: office } } }
  - { start: { run: two, route: home, profile: work, gateway: b }, expect: { not_started: busy } }
  - { get: https://shop.example/, run: one, expect: { outcome: served, seen_from: mac-mini } }
catches: [route-known-by-name-alone]
