name: Adding a route says what it needs, and what that leaves open
covers: [TUN-6]
each:
  - { kind: oauth, says: auth_keys }
  - { kind: oauth, says: tagOwners }
  - { kind: oauth, says: "autogroup:internet" }
  - { kind: oauth, says: Any broader rule }
  - { kind: sign_in, says: all the permissions of the user }
  - { kind: sign_in, says: Any broader rule }
tailnet:
  exit_nodes: [mac-mini]
steps:
  - add_route: { home: { $(kind): { exit_node: mac-mini } } }
    expect: { body_contains: $(says) }
  - start: { run: job, route: home }
catches: [broader-rules-unmentioned]
---
name: A route is not replaced by accident or removed under its run, and its removal names its device
covers: [TUN-6, LEA-1]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - { add_route: { home: proxy }, expect: { status: 400, body_contains: remove it first } }
  - start: { run: job, route: home }
  - { remove_route: home, expect: { status: 409, body_contains: is using the route } }
  - { control: GET /routes, expect: { body_contains: '"signed_in": true', never_shown: secret } }
  - stop: job
  - { remove_route: home, expect: { body_contains: Remove the device egress-device- } }
  - { start: { run: job, route: home }, expect: { not_started: unknown_route } }
  - { monitor: GET /routes, expect: { status: 404 } }
catches: [route-replaced-silently, route-removed-under-run, device-to-remove-unnamed, monitor-manages-runs]
