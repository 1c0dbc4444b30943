name: An answer is kept for its TTL and no longer
covers: [DST-10]
level: strict
dns:
  moving.example: { first: public, then: lan, ttl: 60 }
steps:
  - get: http://moving.example/
    expect: { outcome: served, lookups: 1 }
  - wait: 59s
  - get: http://moving.example/
    expect: { outcome: served, reached: [public], lookups: 0 }
  - wait: 1s
  - get: http://moving.example/
    expect: { refused: private_destination, lookups: 1 }
catches: [ttl-ignored]
---
name: The shortest TTL of a chain or a family counts
covers: [DST-10]
each:
  name: [alias.example, families.example]
dns:
  alias.example: { first: { cname: stable.example }, then: public2, ttl: 5 }
  stable.example: { answer: [public, public6], ttl: 1h }
  families.example:
    a: { answer: public, ttl: 1h }
    aaaa: { first: public6, then: "2606:2800::2", ttl: 5 }
steps:
  - get: http://$(name)/
    expect: served
  - wait: 5s
  - get: http://$(name)/
    expect: { outcome: served, lookups: 1 }
catches: [longest-ttl-wins]
---
name: A kept answer is judged again for each request
about: The address is public, and forbidden only on the port where the gateway listens.
covers: [DST-10, DST-3]
dns:
  self.example: { answer: gateway, ttl: 60 }
  private.example: { answer: lan, ttl: 60 }
steps:
  - get: http://self.example/
    expect: served
  - get: http://self.example:3128/
    expect: { refused: private_destination }
  - get: http://private.example/
    expect: { refused: private_destination }
  - get: http://private.example/
    expect: { refused: private_destination }
---
name: Half an answer set is not kept
covers: [DST-7, DST-10]
level: strict
dns:
  half.example:
    a: public
    aaaa: { first: servfail, then: { first: servfail, then: "fd00::1" } }
    ttl: 60
steps:
  - get: http://half.example/
    expect: { outcome: served, reached: [public] }
  - get: http://half.example/
    expect: { refused: private_destination }
catches: [half-set-cached]
