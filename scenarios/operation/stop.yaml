name: A gateway that is told to stop finishes what it can for 20 seconds, and takes nothing new
covers: [CAP-5, AUD-1]
level: strict
each:
  scheme: [http, https]
sites:
  site.example:
    /short: { body: x, repeat: 21, every: 1s }
    /long: { body: x, repeat: 23, every: 1s }
steps:
  - together:
      - { get: $(scheme)://site.example/short, expect: served }
      - get: $(scheme)://site.example/long
        expect: { outcome: cut, elapsed: { at_least: 20500ms, at_most: 20600ms }, audit: [{ verdict: allow }, { outcome: shutdown }] }
      - - wait: 500ms
        - stop: gateway
        - { get: http://other.example/, expect: { refused: not_listening } }
        - { control: GET /health, expect: { status: 503, body_contains: draining } }
catches: [stop-without-draining, drain-without-limit, exit-before-tasks-end]
---
name: Idle connections do not hold a stop up, and a second signal ends the wait
covers: [CAP-5]
level: strict
sites:
  site.example: { /: { body: x, repeat: 60, every: 1s } }
steps:
  - together:
      - { raw: "", partial: true, expect: { outcome: cut, elapsed: { at_most: 1100ms } } }
      - { get: http://site.example/, expect: { outcome: cut, elapsed: { at_least: 2s, at_most: 2200ms } } }
      - [wait: 1s, stop: gateway, wait: 1s, stop: gateway]
catches: [drain-waits-for-idle-clients]
---
name: A request whose lookup a stop interrupts is answered and logged
covers: [CAP-5, AUD-1]
policy:
  limits: { drain: 1s }
dns:
  slow.example: timeout
steps:
  - together:
      - { get: http://slow.example/, expect: { status: 503, audit: [{ verdict: refuse, reason: shutdown }] } }
      - [wait: 100ms, stop: gateway]
catches: [stop-drops-lookups]
---
name: A teardown is finished, however short the time for open transfers is
covers: [RUN-5]
policy: { limits: { drain: 1s } }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { sign_in: { exit_node: mac-mini } }
control: false
steps:
  - daemon: ignores_sigterm
  - start: { run: job, route: home }
  - stop: gateway
  - { wait: 1m, expect: { alive: { daemons: 0, leases: 0 } } }
