name: Before a run binds and after it is cut, the gateway answers 503
source: https://github.com/trueforge-org/truecharts/issues/9993
covers: [RTE-2]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - get: https://shop.example/
    expect: &unbound { refused: no_route, status: 503, lookups: 0 }
  - tailnet: control_slow
  - together:
      - start: { run: job, route: home }
      - [wait: 100ms, { get: http://shop.example/, expect: *unbound }]
  - { get: https://shop.example/, expect: served }
  - stop: job
  - { get: https://shop.example/, expect: *unbound }
  - tailnet: control_down
  - together:
      - { start: { run: never, route: home }, expect: { not_started: join_timeout } }
      - [wait: 100ms, { get: http://shop.example/, expect: *unbound }]
catches: [direct-when-unbound]
---
name: Other work on the machine does not inherit a run's route
covers: [RTE-3]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: old, route: direct }
  - start: { run: job, route: home }
  - { get: https://scrape.example/, run: none, expect: { refused: run_required, status: 407 } }
  - { get: https://scrape.example/, run: old, expect: { refused: no_route } }
  # The right id, and a secret that is not the run's.
  - get: http://scrape.example/
    run: none
    headers: { Proxy-Authorization: Basic am9iOmd1ZXNz }
    expect: { refused: no_route }
  - { get: https://shop.example/, expect: served }
catches: [route-open-to-any-client, run-secret-unchecked]
---
name: A late release, or another owner's, does nothing
covers: [RTE-3]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: old, route: home }
  - start: { run: job, route: home }
    expect: { record: { id: old, ending: replaced }, alive: { daemons: 1, browsers: 1 } }
  - { stop: old, expect: { status: 404 } }
  - { stop: { run: job, owner: mallory }, expect: { status: 404 } }
  - { get: https://shop.example/, expect: served }
catches: [release-ignores-id, release-ignores-owner, slot-not-awaited]
---
name: A new request at any moment of a start takes the slot cleanly
covers: [RTE-3, RUN-5]
each:
  - { kind: sign_in, moment: lease_asked }
  - { kind: sign_in, moment: lease_taken }
  - { kind: sign_in, moment: daemon_started }
  - { kind: sign_in, moment: joined }
  - { kind: sign_in, moment: exit_chosen }
  - { kind: sign_in, moment: dialling }
  - { kind: sign_in, moment: browser_started }
  - { kind: oauth, moment: key_minted }
  - { kind: oauth, moment: daemon_started }
  - { kind: oauth, moment: joined }
  - { kind: oauth, moment: dialling }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { $(kind): { exit_node: mac-mini } }
steps:
  - together:
      - { start: { run: old, route: home }, expect: { one_of: [started, not_started: cancelled] } }
      - [await: $(moment), start: { run: new, route: home }]
  - get: https://shop.example/
    expect:
      outcome: served
      record: { id: new, failures: absent }
      alive: { daemons: 1, guards: 1, browsers: 1, folders: 1, devices: 1 }
---
name: A new request at any moment of a teardown waits for it
covers: [RTE-3, RUN-5]
each:
  - { kind: sign_in, moment: state_saved }
  - { kind: sign_in, moment: daemon_signalled }
  - { kind: sign_in, moment: daemon_exited }
  - { kind: sign_in, moment: lease_released }
  - { kind: sign_in, moment: browser_signalled }
  - { kind: oauth, moment: logging_out }
  - { kind: oauth, moment: daemon_signalled }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { $(kind): { exit_node: mac-mini } }
steps:
  - daemon: ignores_sigterm
  - browser: ignores_sigterm
  - start: { run: old, route: home }
  - together:
      - stop: old
      - [await: $(moment), start: { run: new, route: home }]
  - get: https://shop.example/
    expect: { outcome: served, record: { id: new, failures: absent }, alive: { daemons: 1, browsers: 1, folders: 1 } }
---
name: Of requests that come at once, one has the slot in the end
covers: [RTE-3]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: old, route: home }
  - together:
      - { start: { run: one, route: home }, expect: &either { one_of: [started, not_started: cancelled] } }
      - { start: { run: two, route: home }, expect: *either }
      - { start: { run: three, route: home }, expect: *either }
  - { wait: 1s, expect: { alive: { daemons: 1, browsers: 1, devices: 1 } } }
catches: [earlier-run-not-ended]
