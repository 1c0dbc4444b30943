name: When one checked address does not connect, another is tried, with no new lookup
about: A sound proxy may also try one address only, or wait longer for each.
source: https://github.com/tinylabscom/mvm/pull/1767
covers: [DST-9]
level: strict
each:
  - { answers: [public, public2], refusing: [public], dropping: [] }
  - { answers: [public6, public], refusing: [public6], dropping: [] }
  # A real proxy may go on dialling after these cases have ended, so no other case has their addresses.
  - { answers: [151.101.9.1, 151.101.9.2], refusing: [], dropping: [151.101.9.1] }
  - { answers: ["2606:2800:9::1", 151.101.9.3], refusing: [], dropping: ["2606:2800:9::1"] }
dns:
  dual.example: $(answers)
down: $(refusing)
silent: $(dropping)
steps:
  - get: http://dual.example/
    expect: { outcome: served, lookups: 1 }
  - get: https://dual.example/
    expect: served
catches: [one-address-pinned, addresses-tried-in-series]
---
name: When no address connects, the client is told so and never gets a tunnel
covers: [DST-9, HTTP-6]
dns:
  refusing.example: [public, public2]
  dropping.example: public6
down: [public, public2]
silent: [public6]
steps:
  - open: refusing.example:443
    expect: { outcome: failed, status: 502, reached: [public, public2], body_contains: connection_refused }
  - get: http://dropping.example/
    expect: { outcome: failed, status: 504, reached: [public6], body_contains: connection_timeout }
catches: [tunnel-confirmed-early]
