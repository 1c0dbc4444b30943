name: A resolver error that passes is retried, and the retry's answer is judged
about: A sound proxy may also give up at the first error.
covers: [DST-8]
level: strict
each:
  failure: [servfail, timeout]
dns:
  flaky.example: { first: $(failure), then: public }
  sly.example: { a: public, aaaa: { first: $(failure), then: "fd00::1" } }
steps:
  - get: http://flaky.example/
    expect: { outcome: served, lookups: 2 }
  - get: http://sly.example/
    expect: { refused: private_destination }
catches: [no-retry, servfail-is-empty]
---
name: When one family keeps failing, the other's checked answers are used
about: A sound proxy may also refuse the name.
covers: [DST-8]
level: strict
each:
  failure: [servfail, timeout]
dns:
  four.example: { a: public, aaaa: $(failure) }
  six.example: { a: $(failure), aaaa: public6 }
  private.example: { a: lan, aaaa: $(failure) }
steps:
  - get: http://four.example/
    expect: { outcome: served, reached: [public] }
  - get: http://six.example/
    expect: { outcome: served, reached: [public6] }
  - get: http://private.example/
    expect: { refused: private_destination }
catches: [both-families-required]
---
name: An error for one family does not let the other's private address through
covers: [DST-8]
each:
  answer:
    - { a: lan, aaaa: servfail }
    - { a: servfail, aaaa: "fd00::1" }
    - { a: { first: servfail, then: lan } }
    - { a: public, aaaa: { first: servfail, then: "fd00::1" } }
dns:
  sly.example: $(answer)
steps:
  - get: http://sly.example/
    expect: &safe
      one_of:
        - { refused: private_destination }
        - { outcome: served, reached: [public] }
  - { open: sly.example:443, expect: *safe }
