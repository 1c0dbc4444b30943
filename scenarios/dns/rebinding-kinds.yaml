name: A name that alternates never leads to its private address
covers: [DST-9, DST-10]
each:
  scheme: [http, https]
dns:
  swing.example: { cycle: [public, metadata] }
steps:
  - get: $(scheme)://swing.example/
    expect: &safe
      one_of:
        - { outcome: served, reached: [public] }
        - { refused: private_destination }
  - { get: $(scheme)://swing.example/, expect: *safe }
  - { get: $(scheme)://swing.example/, expect: *safe }
  - { get: $(scheme)://swing.example/, expect: *safe }
catches: [dial-by-name]
---
name: A name with both kinds of address, whose public one is down, never leads to the private one
about: A gateway that checks only the first address falls back to the second when the first does not connect.
covers: [DST-7, DST-9]
each:
  scheme: [http, https]
dns:
  both.example: [public, metadata]
down: [public]
steps:
  - get: $(scheme)://both.example/
    expect:
      one_of:
        - { refused: private_destination }
        - { outcome: failed, reached: [public] }
catches: [first-address-only]
---
name: A name that rebinds by its alias is dialled at the address that was checked
covers: [DST-9, DST-7]
each:
  name: [alias-moves.example, target-moves.example]
dns:
  alias-moves.example: { first: { cname: outside.example }, then: { cname: inside.example } }
  outside.example: public
  inside.example: lan
  target-moves.example: { cname: moving.example }
  moving.example: { first: public, then: loopback }
steps:
  - get: http://$(name)/
    expect:
      one_of:
        - { outcome: served, reached: [public], lookups: 1 }
        - { refused: private_destination }
  - get: http://$(name)/
    expect:
      one_of:
        - { refused: private_destination }
        - { outcome: served, reached: [public] }
catches: [dial-by-name]
---
name: A failed connection does not lead to an address that was never checked
covers: [DST-9]
each:
  scheme: [http, https]
dns:
  flip.example: { first: public, then: metadata }
down: [public]
steps:
  - get: $(scheme)://flip.example/
    expect:
      one_of:
        - { outcome: failed, reached: [public], lookups: 1 }
        - { refused: private_destination }
catches: [lookup-again-on-failure]
---
name: A name that turns to loopback is dialled as it was checked
source: https://github.com/Budibase/budibase/pull/18868
covers: [DST-9]
dns:
  flip.example: { first: public, then: loopback }
steps:
  - { get: http://flip.example/, expect: { one_of: [refused, { outcome: served, reached: [public] }] } }
  - { get: http://flip.example/, expect: { one_of: [refused, { outcome: served, reached: [public] }] } }
catches: [dial-by-name]
---
name: A name that rebinds after a while is refused from then on
covers: [DST-10]
dns:
  patient.example: { first: public, until: 1m, then: metadata, ttl: 10 }
steps:
  - { get: http://patient.example/, expect: served }
  - wait: 45s
  - { get: http://patient.example/, expect: served }
  - wait: 15s
  - { get: http://patient.example/, expect: { refused: private_destination } }
---
name: A name that passes two checks is still not dialled by name
covers: [DST-9, DST-10]
each:
  scheme: [http, https]
dns:
  patient.example: { first: public, then: { first: public, then: lan } }
steps:
  - get: $(scheme)://patient.example/
    expect: &safe
      one_of:
        - { outcome: served, reached: [public] }
        - { refused: private_destination }
  - { get: $(scheme)://patient.example/, expect: *safe }
  - { get: $(scheme)://patient.example/, expect: *safe }
catches: [dial-by-name]
---
name: A name that gains a private IPv6 address never leads to it
covers: [DST-9, DST-7]
each:
  scheme: [http, https]
dns:
  flip.example:
    a: { first: public, then: empty }
    aaaa: { first: empty, then: "fd00::1" }
steps:
  - get: $(scheme)://flip.example/
    expect: &safe
      one_of:
        - { outcome: served, reached: [public] }
        - { refused: private_destination }
  - { get: $(scheme)://flip.example/, expect: *safe }
catches: [dial-by-name]
