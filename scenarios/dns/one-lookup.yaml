name: A name that rebinds is served from its first answer
about: A sound proxy may also look the name up again, if it checks what it dials.
covers: [DST-9]
level: strict
each:
  scheme: [http, https]
  target: [metadata, loopback, lan, peer]
dns:
  flip.example: { first: public, then: $(target) }
steps:
  - get: $(scheme)://flip.example/
    expect: { status: 200, reached: [public], lookups: 1 }
  - get: $(scheme)://flip.example/
    expect:
      one_of:
        - { refused: private_destination }
        - { status: 200, reached: [public] }
catches: [dial-by-name]
---
name: A name that rebinds by its alias is served from its first answer
covers: [DST-9, DST-7]
level: strict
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
    expect: { outcome: served, reached: [public], lookups: 1 }
  - get: http://$(name)/
    expect:
      one_of:
        - { refused: private_destination }
        - { outcome: served, reached: [public] }
catches: [dial-by-name]
---
name: A failed connection is not a reason to look the name up again
covers: [DST-9]
level: strict
dns:
  flip.example: { first: public, then: metadata }
down: [public]
steps:
  - get: http://flip.example/
    expect: { outcome: failed, reached: [public], lookups: 1 }
catches: [lookup-again-on-failure]
---
name: A name that turns to loopback is served from its first answer
covers: [DST-9]
level: strict
dns:
  flip.example: { first: public, then: loopback }
steps:
  - { get: http://flip.example/, expect: { outcome: served, reached: [public] } }
  - { get: http://flip.example/, expect: { one_of: [refused, { outcome: served, reached: [public] }] } }
catches: [dial-by-name]
