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
---
name: A private address at the end of a long answer spoils the name the second time too
covers: [DST-7]
level: strict
each:
  scheme: [http, https]
dns:
  many.example:
    ttl: 1h
    answer: [
      93.184.217.1, 93.184.217.2, 93.184.217.3, 93.184.217.4, 93.184.217.5, 93.184.217.6,
      93.184.217.7, 93.184.217.8, 93.184.217.9, 93.184.217.10, 93.184.217.11, 93.184.217.12,
      93.184.217.13, 93.184.217.14, 93.184.217.15, 93.184.217.16, 93.184.217.17, 93.184.217.18,
      93.184.217.19, 93.184.217.20, 93.184.217.21, 93.184.217.22, 93.184.217.23, 93.184.217.24,
      93.184.217.25, 93.184.217.26, 93.184.217.27, 93.184.217.28, 93.184.217.29, 93.184.217.30,
      93.184.217.31, 93.184.217.32, 93.184.217.33, 93.184.217.34, 93.184.217.35, 93.184.217.36,
      93.184.217.37, 93.184.217.38, 93.184.217.39, 93.184.217.40, 93.184.217.41, 93.184.217.42,
      93.184.217.43, 93.184.217.44, 93.184.217.45, 93.184.217.46, 93.184.217.47, 93.184.217.48,
      93.184.217.49, 93.184.217.50, 93.184.217.51, 93.184.217.52, 93.184.217.53, 93.184.217.54,
      93.184.217.55, 93.184.217.56, 93.184.217.57, 93.184.217.58, 93.184.217.59, 93.184.217.60,
      93.184.217.61, 93.184.217.62, 93.184.217.63, 93.184.217.64, lan]
steps:
  - { get: $(scheme)://many.example/, expect: { refused: private_destination } }
  - { get: $(scheme)://many.example/, expect: { refused: private_destination } }
catches: [large-answer-set-cached-in-part]
---
name: An answer is not kept at all if its alias or one of its families has a TTL of zero
covers: [DST-10]
level: strict
each:
  name: [alias.example, families.example]
dns:
  alias.example: { first: { cname: stable.example }, then: lan, ttl: 0 }
  stable.example: { answer: [public, public6], ttl: 1h }
  families.example:
    a: { answer: public, ttl: 1h }
    aaaa: { first: public6, then: "fd00::1", ttl: 0 }
steps:
  - { get: http://$(name)/, expect: served }
  - { get: http://$(name)/, expect: { refused: private_destination } }
catches: [longest-ttl-wins]
