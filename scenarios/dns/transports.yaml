name: A truncated answer is not used when its retry over TCP fails
about: The part that came by UDP could hide a private address.
covers: [DST-7]
each:
  failure: [servfail, timeout]
dns:
  big.example: { udp: { answer: [public, lan], truncated: true }, tcp: $(failure) }
steps:
  - get: http://big.example/
    expect: { refused: no_answer }
---
name: A message that answers another question is ignored
about: Another proxy may give up on the name instead, which is safe too.
level: strict
covers: [DST-9]
dns:
  shop.example: { answer: public, forged: public2, delay: 300ms }
steps:
  - get: http://shop.example/
    expect: { outcome: served, reached: [public] }
---
name: The absence of one family is remembered no longer than its own TTL
covers: [DST-10]
level: strict
dns:
  shop.example:
    a: { answer: public, ttl: 60 }
    aaaa: { answer: empty, negative_ttl: 5 }
steps:
  - { get: http://shop.example/, expect: { outcome: served, lookups: 1 } }
  - { get: http://shop.example/, expect: { outcome: served, lookups: 0 } }
  - wait: 5s
  - { get: http://shop.example/, expect: { outcome: served, lookups: 1 } }
