name: A lookup whose datagrams are lost is made again
covers: [DST-8]
steps:
  - network: { host: resolver, is: silent }
  - get: http://site.example/
    expect: { outcome: served, elapsed: { at_least: 1s } }
meanwhile:
  - wait: 1s
  - network: healthy
catches: [no-retry]
---
name: A resolver that cannot be reached fails requests, and only while that lasts
covers: [DST-8]
steps:
  - network: { host: resolver, is: silent }
  - { get: http://site.example/, expect: { refused: no_answer } }
  - network: healthy
  - { get: http://site.example/, expect: served }
---
name: When a host goes away its second address takes over, and it is used again once it is back
covers: [DST-9]
level: strict
each:
  state: [down, silent]
dns:
  dual.example: [public, public2]
steps:
  - { get: http://dual.example/, expect: { outcome: served, reached: [public] } }
  - network: { host: public, is: $(state) }
  - { get: http://dual.example/, expect: { outcome: served, reached: [public, public2] } }
  - network: { host: public, is: up }
  - { get: http://dual.example/, expect: { outcome: served, reached: [public] } }
catches: [one-address-pinned]
---
name: A response goes on after a short outage, and is seen to be cut by a long one or a crash
covers: [CAP-3]
each:
  - { state: silent, length: 20s, outcome: served }
  - { state: silent, length: 5m, outcome: cut }
  - { state: down, length: 1s, outcome: cut }
policy:
  limits: { idle: 1m }
sites:
  feed.example:
    /: { body: tick, repeat: 10, every: 1s }
steps:
  - { get: http://feed.example/, expect: $(outcome) }
  - wait: 5m
  - { get: http://feed.example/, expect: served }
meanwhile:
  - wait: 2500ms
  - network: { host: public, is: $(state) }
  - wait: $(length)
  - network: healthy
---
name: A connection whose first packets are lost is made when they are sent again
covers: [CAP-3]
level: strict
each:
  - { outage: 5s, expect: { outcome: served, elapsed: { at_least: 7s, at_most: 7100ms } } }
  - { outage: 16s, expect: { outcome: failed, status: 504 } }
network: { host: public, is: silent }
steps:
  - { get: http://site.example/, expect: $(expect) }
meanwhile:
  - wait: $(outage)
  - network: healthy
