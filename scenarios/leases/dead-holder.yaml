name: A killed holder's route and profile are free at once on its own machine
covers: [LEA-5]
each:
  - { gateways: [a], fault: restarted }
  - { gateways: [a, b], fault: restarted }
  - { gateways: [a], fault: rebooted }
gateways: $(gateways)
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, profile: work }
  - gateway: $(fault)
  - wait: 100ms
  - start: { run: second, route: direct, profile: work }
    expect: { outcome: started, record: { id: second, failures: absent } }
  - start: { run: third, route: home }
  - { get: https://shop.example/, expect: { outcome: served, seen_from: mac-mini, alive: { leases: 1 } } }
catches: [dead-holder-waited-for, reboot-proves-nothing]
---
name: A killed holder's route can be signed in or removed at once
covers: [LEA-5, TUN-6]
each:
  step: [sign_in: home, remove_route: home]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home }
  - { remove_route: home, expect: { status: 409, body_contains: held by the run first } }
  - { get: https://shop.example/, expect: served }
  - gateway: restarted
  - wait: 100ms
  - $(step)
catches: [living-holder-taken-for-dead]
---
name: A killed holder keeps its lease for as long as its daemon lives
covers: [LEA-5, LEA-1]
each:
  - { fault: { daemon: stuck }, mended: { wait: 5m } }
  - { fault: { guard: frozen }, mended: { guard: thawed } }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home }
  - $(fault)
  - gateway: restarted
  - start: { run: second, route: home }
    expect: { not_started: in_use, daemons_started: 0, alive: { daemons: 1 } }
  - $(mended)
  - daemon: working
  - start: { run: second, route: home }
  - { get: https://shop.example/, expect: served }
catches: [daemon-holds-no-lock]
---
name: A copy of the lock file proves nothing, on a cloned machine or in a container
about: The machine of `b` is a clone of that of `a`, and `c` is a container on the kernel of `a`.
covers: [LEA-5, LEA-1]
each:
  other: [b, c]
gateways: [a, b, c]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
steps:
  - start: { run: first, route: home, gateway: a }
  - start: { run: second, route: home, gateway: $(other) }
    expect: { not_started: in_use, daemons_started: 0 }
  - { get: https://shop.example/, run: first, expect: served }
catches: [other-boot-taken-for-reboot, same-kernel-taken-for-same-file]
