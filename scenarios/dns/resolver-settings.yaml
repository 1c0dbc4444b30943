name: A server that turns the gateway away or only refers it on is not waited for or believed
covers: [DST-8]
level: strict
each:
  failure: [refused, referral]
dns:
  flaky.example: { first: $(failure), then: public }
  sly.example: { a: public, aaaa: { first: $(failure), then: "fd00::1" } }
steps:
  - get: http://flaky.example/
    expect: { outcome: served, lookups: 2, elapsed: { at_most: 1s } }
  - get: http://sly.example/
    expect: { refused: private_destination }
catches: [bare-refusal-is-stray, referral-is-empty]
---
name: With no-aaaa, IPv6 addresses are neither awaited nor dialled
covers: [DST-8, DST-9]
level: strict
resolver_options: no-aaaa
dns:
  four.example: { a: public, aaaa: timeout, ttl: 60 }
  dual.example: [public, "fd00::1"]
steps:
  - get: http://four.example/
    expect: { outcome: served, elapsed: { at_most: 1s } }
  - { get: http://four.example/, expect: { outcome: served, lookups: 0 } }
  - { get: http://dual.example/, expect: { outcome: served, reached: [public] } }
catches: [no-aaaa-ignored]
---
name: With use-vc, names are looked up over TCP and judged as ever
covers: [DST-7]
level: strict
resolver_options: use-vc
dns:
  mixed.example: { answer: [public, lan], truncated: true }
steps:
  - { get: http://shop.example/, expect: { outcome: served, lookups: 1 } }
  - { get: http://mixed.example/, expect: { refused: private_destination, lookups: 1 } }
catches: [use-vc-ignored]
---
name: The search list completes the upstream proxy's name, and never a request's
covers: [RTE-1, DST-9]
level: strict
upstream: short_name
dns:
  wiki.example: nxdomain
steps:
  # One is for the site, and two are for the proxy.
  - { get: http://shop.example/, expect: { outcome: served, reached: [public], lookups: 3 } }
  - { get: http://shop.example/, expect: { outcome: served, lookups: 1 } }
  - { get: http://wiki.example/, expect: { refused: no_answer, lookups: 1 } }
  - wait: 1m
  - { get: http://shop.example/, expect: { outcome: served, lookups: 3 } }
catches: [proxy-name-not-searched, request-name-searched]
