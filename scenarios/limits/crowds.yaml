name: Slow clients that fill every slot are closed on time, and service comes back
source: https://github.com/stripe/smokescreen/pull/262
covers: [HTTP-5]
level: strict
policy:
  limits: { connections: 20 }
steps:
  - { connection: honest, get: http://site.example/, expect: served }
  - { clients: 19, connection: slow, partial: true, raw: G }
  - get: http://site.example/
    expect:
      refused: too_many_connections
      status: 503
      elapsed: { at_most: 50ms }
      audit: [{ verdict: refuse, reason: too_many_connections }]
  - { connection: honest, get: http://site.example/, expect: served }
  - wait: 5s
  - { clients: 19, connection: slow, partial: true, raw: E }
  - wait: 7s
  - { monitor: GET /metrics, expect: { body_contains: 'refused_total{reason="bad_request"} 19' } }
  - { get: http://site.example/, expect: served }
catches: [no-connection-limit, no-head-limit]
---
name: Many clients at once each get their own answer
covers: [HTTP-5, DST-10]
dns:
  inside.example: lan
  second.example: public2
sites:
  slow.example: { /: { delay: 10s, body: slow } }
  second.example: { /: { body: second } }
steps:
  - together:
      - { get: http://slow.example/, expect: { body_contains: slow, reached: [public] } }
      - { get: https://second.example/, expect: { body_contains: second, reached: [public2], elapsed: { at_most: 100ms } } }
      - { get: http://inside.example/, expect: { refused: private_destination, lookups: 1 } }
  - { clients: 50, get: http://second.example/, expect: { outcome: served, sockets: 1 } }
catches: [clients-served-in-turn]
---
name: A head may be 64 KiB long and no longer
covers: [HTTP-5]
level: strict
each:
  - { filler: 65473, outcome: served }
  - { filler: 65474, outcome: { refused: bad_request, status: 431 } }
steps:
  - { connection: a, partial: true, raw: [GET http://site.example/ HTTP/1.1, "Host: site.example", "X-P:"], size: $(filler) }
  - { connection: a, partial: true, raw: ["", "", ""], expect: $(outcome) }
catches: [head-size-unlimited]
---
name: A failing accept is retried without spinning, and shows in the health check
source: https://github.com/NVIDIA/OpenShell/pull/2369
covers: [HTTP-5]
steps:
  - machine: { accept: failing }
  - together:
      - { get: http://site.example/, expect: { outcome: served, elapsed: { at_least: 2s, at_most: 2500ms } } }
      - - wait: 1s
        - { control: GET /health, expect: { status: 503, body_contains: cannot_accept } }
        - wait: 1s
        - machine: { accept: working }
  - wait: 1s
  - control: GET /health
catches: [accept-error-ends-listener]
---
name: However many clients are turned away, each is logged
covers: [HTTP-5, AUD-1]
policy:
  limits: { connections: 1 }
steps:
  - { connection: first, get: http://site.example/, expect: served }
  - { clients: 260, connection: crowd, partial: true, raw: G }
  - control: GET /metrics
    expect: { body_contains: 'refused_total{reason="too_many_connections"} 260' }
catches: [overflow-dropped-silently]
---
name: A site may send 100 interim responses and no more
covers: [HTTP-5]
level: strict
each:
  - { last: "", outcome: { status: 200 } }
  - { last: "HTTP/1.1 102 \r\n\r\n", outcome: { status: 502 } }
sites:
  site.example:
    /:
      raw:
        - &ten "HTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n\r\nHTTP/1.1 102 \r\n"
        - *ten
        - *ten
        - *ten
        - *ten
        - *ten
        - *ten
        - *ten
        - *ten
        - *ten
        - "$(last)HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
steps:
  - { raw: [GET http://site.example/ HTTP/1.0, "", ""], expect: $(outcome) }
catches: [interim-responses-unlimited]
