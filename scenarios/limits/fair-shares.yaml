name: Connections that send no request give their places to a client that does
covers: [CAP-6]
level: strict
policy:
  limits: { connections: 20 }
each:
  - { sent: "", pause: 1ms }
  - { sent: G, pause: 500ms }
steps:
  - { clients: 20, connection: silent, partial: true, raw: $(sent) }
  - wait: $(pause)
  - monitor: GET /health
  - get: http://site.example/
    expect: { outcome: served, elapsed: { at_most: 50ms } }
  - { monitor: GET /metrics, expect: { body_contains: "egress_connections 19\n" } }
catches: [silent-connections-keep-places]
---
name: Requests that wait for their answers keep their places, and the health check says that none is free
covers: [CAP-6, HTTP-5]
level: strict
policy:
  limits: { connections: 2 }
sites:
  model.example: { /: { delay: 20s } }
steps:
  - together:
      - &waiting { get: http://model.example/, expect: served }
      - *waiting
      - - wait: 10s
        - { get: http://model.example/, expect: { refused: too_many_connections, lookups: 0, client_saw: { Connection: close } } }
        - { monitor: GET /health, expect: { status: 503, body_contains: too_many_connections } }
  - monitor: GET /health
catches: [busy-connection-evicted, full-gateway-looks-healthy]
---
name: A grant that holds every place gives one up to another grant, and not to itself
covers: [CAP-6]
level: strict
policy:
  grants: required
  limits: { connections: 2 }
sites:
  feed.example:
    /quiet: { body: x, repeat: 2, every: 20s }
    /busy: { body: x, repeat: 100, every: 200ms }
    /: { body: hello }
steps:
  - grant: { name: greedy, origins: [http://feed.example] }
  - grant: { name: other, origins: [http://feed.example] }
  - together:
      - as: greedy
        get: http://feed.example/quiet
        expect: { outcome: cut, audit: [{ verdict: allow }, { outcome: too_many_connections }] }
      - { as: greedy, get: http://feed.example/busy, expect: served }
      - - wait: 2s
        - { as: greedy, get: http://feed.example/, expect: { refused: too_many_connections } }
        - { as: other, get: http://feed.example/, expect: served }
catches: [places-not-shared-between-grants, eviction-leaves-transfer-open]
---
name: Silent tunnels to one site do not keep out a request for another
about: Programs on one machine share an address, so only where they go tells them apart.
covers: [CAP-6]
level: strict
policy:
  limits: { connections: 3 }
sites:
  model.example: { /: { delay: 20s } }
steps:
  - together:
      - { get: https://model.example/, expect: served }
      - - wait: 1s
        - { connection: a, open: hoarded.example:443, expect: served }
        - { connection: b, open: hoarded.example:443, expect: served }
        - wait: 1s
        - { get: http://site.example/, expect: served }
catches: [silent-tunnels-keep-places]
---
name: When every place is taken, a tunnel that has been silent for 30 seconds gives way to anyone
covers: [CAP-6]
level: strict
policy:
  limits: { connections: 2 }
steps:
  - { clients: 2, connection: hoard, open: site.example:443, expect: served }
  - wait: 29s
  - { get: https://site.example/, expect: { refused: too_many_connections } }
  - wait: 1s
  - { get: https://site.example/, expect: served }
catches: [long-silence-keeps-place]
---
name: A connection whose large download is over gives its place to a new client
covers: [CAP-6]
level: strict
policy:
  limits: { connections: 1 }
sites:
  files.example: { /: { size: 300KiB } }
steps:
  - { get: http://files.example/, connection: done, expect: served }
  - { get: http://site.example/, expect: { refused: too_many_connections } }
  - wait: 500ms
  - monitor: GET /health
  - { get: http://site.example/, expect: served }
