name: A denied host is refused in every spelling, even when an allow rule matches it
source: https://github.com/nolabs-ai/nono/pull/1676
covers: [DST-2, DST-6]
policy:
  allow: ["*.example"]
  deny: [blocked.example, bücher.example, "*.ads.example"]
each:
  host: [blocked.example, blocked.example., BLOCKED.example, blocked。example, xn--bcher-kva.example, x.ads.example]
steps:
  - get: http://$(host)/
    expect: { refused: denied, lookups: 0 }
  - open: $(host):8443
    expect: { refused: denied, lookups: 0 }
  - get: http://other.example/
    expect: served
catches: [allow-beats-deny, trailing-dot-kept]
---
name: A denied http origin cannot be reached through a tunnel either
covers: [DST-2]
policy:
  deny: [http://blocked.example]
steps:
  - open: blocked.example:80
    expect: { refused: denied }
  - get: https://blocked.example/
    expect: served
catches: [deny-misses-tunnels]
---
name: An empty allow list allows nothing
source: https://github.com/navikt/cplt/pull/372
covers: [DST-2]
policy:
  allow: []
steps:
  - get: http://site.example/
    expect: { refused: origin_not_granted, lookups: 0 }
  - open: $(public):443
    expect: { refused: origin_not_granted }
catches: [empty-allow-list-allows-all]
---
name: A NUL byte does not hide a denied host
source: https://github.com/nolabs-ai/nono/pull/1676
covers: [DST-2]
policy:
  deny: [blocked.example]
steps:
  - { get: "http://blocked.example\0/", expect: { refused: bad_request, lookups: 0 } }
  - { open: "blocked.example\0:443", expect: { refused: bad_request, lookups: 0 } }
