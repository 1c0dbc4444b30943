name: Off loopback, a gateway that would serve anyone neither starts nor reloads
about: The lab's gateway listens on every address. These files leave out the `clients` that the lab adds.
covers: [CAP-6]
each:
  grants: ["off", optional]
steps:
  - reload: &open |
      listen: 0.0.0.0:3128
      monitor: 0.0.0.0:9464
      control: /run/egress-gateway/control.sock
      grants: $(grants)
    expect: { rejected: open proxy }
  - { get: http://site.example/, expect: served }
  - { restart: *open, expect: { rejected: open proxy } }
  - { get: http://site.example/, expect: { refused: not_listening } }
catches: [open-proxy-starts, reload-opens-proxy, optional-grants-close-proxy]
---
name: Only a client in one of the listed ranges is served
about: The lab's clients connect from 192.0.2.1.
covers: [CAP-6]
policy: { clients: [10.0.0.0/8, 192.0.2.2] }
control: false
steps:
  - get: http://site.example/
    expect:
      refused: client_not_allowed
      status: 403
      lookups: 0
      body_contains: clients
      audit: [{ verdict: refuse, reason: client_not_allowed }]
  - reload: { clients: [10.0.0.0/8, 192.0.2.0/31] }
  - { get: http://site.example/, expect: served }
catches: [client-ranges-ignored]
---
name: A client that a reload takes off the list loses its open connections too
covers: [CAP-6, CAP-5]
sites:
  feed.example: { /: { body: x, repeat: 10, every: 1s } }
steps:
  - { connection: a, get: http://site.example/, expect: served }
  - together:
      - { get: https://feed.example/, expect: { outcome: cut, audit: [{ verdict: allow }, { outcome: client_not_allowed }] } }
      - [wait: 2500ms, reload: { clients: [10.0.0.0/8] }]
  - { connection: a, get: http://site.example/, expect: { refused: client_not_allowed } }
catches: [clients-checked-only-at-accept]
---
name: With runs, the gateway's own machine is served though it is not listed
covers: [CAP-6]
runs: {}
policy: { clients: [10.0.0.0/8] }
control: false
steps:
  - start: { run: job }
  - { get: http://site.example/, from: loopback, expect: served }
  - { get: http://site.example/, from: gateway, expect: served }
  - { get: http://site.example/, from: lan, expect: { refused: client_not_allowed } }
