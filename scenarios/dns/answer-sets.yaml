name: A forbidden address refuses the request wherever it stands in the set
source: https://github.com/aiming-lab/AutoResearchClaw/pull/269
covers: [DST-7]
level: strict
each:
  answers:
    - [public, lan]
    - [lan, public]
    - [public, metadata, public2]
    - [public, "::1"]
    - [loopback, public6]
    - [public6, "fd7a:115c:a1e0::1"]
dns:
  mixed.example: $(answers)
steps:
  - get: http://mixed.example/
    expect: { refused: private_destination }
  - open: mixed.example:443
    expect: { refused: private_destination }
catches: [first-address-only, aaaa-unchecked, answers-unchecked, private-answers-filtered]
---
name: A set of public addresses is served in either order
covers: [DST-7]
each:
  answers:
    - [public, public2]
    - [public2, public]
    - [public, public6]
    - [public6, public]
dns:
  many.example: $(answers)
steps:
  - get: http://many.example/
    expect: served
  - get: https://many.example/
    expect: served
