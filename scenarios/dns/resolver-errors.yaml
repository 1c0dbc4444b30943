name: A resolver error that passes is retried, and the retry's answer is judged
covers: [DST-8]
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
covers: [DST-8]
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
