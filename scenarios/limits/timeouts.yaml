name: A site has 10 minutes to start its answer
covers: [CAP-3]
level: strict
sites:
  slow.example:
    /in-time: { delay: 599900ms }
    /late: { delay: 600100ms }
steps:
  - get: http://slow.example/in-time
    expect: served
  - get: http://slow.example/late
    expect: { outcome: cut, status: 504 }
---
name: A tunnel is closed after 10 silent minutes, counted from its last byte
covers: [CAP-3]
level: strict
steps:
  - { connection: a, open: site.example:80, expect: served }
  - wait: 599700ms
  - { connection: a, raw: &ping [GET / HTTP/1.1, "Host: site.example", "", ""], expect: served }
  - wait: 599700ms
  - { connection: a, raw: *ping, expect: served }
  - wait: 10m
  - { connection: a, raw: *ping, expect: { outcome: cut, reached: [] } }
catches: [progress-not-noted, idle-tunnel-kept]
---
name: A head has 10 seconds from its first byte, however it is dripped
source: https://github.com/stripe/smokescreen/pull/262
covers: [HTTP-5]
level: strict
each:
  - { pause: 4700ms, outcome: served }
  - { pause: 5s, outcome: { refused: bad_request, status: 408 } }
steps:
  - { connection: a, partial: true, raw: "GET http://site.example/ HTTP/1.1\r\n" }
  - wait: $(pause)
  - { connection: a, partial: true, raw: "Host: site.example\r\n" }
  - wait: $(pause)
  - { connection: a, partial: true, raw: "\r\n", expect: $(outcome) }
catches: [no-head-limit]
---
name: A site has 15 seconds to take a connection
covers: [CAP-3]
level: strict
dns:
  void.example: public2
silent: [public2]
steps:
  - open: void.example:443
    expect: { outcome: failed, elapsed: { at_least: 15s, at_most: 15100ms } }
catches: [no-connect-limit]
---
name: A response may pause for just under 10 minutes, and is cut when it stalls for that long
covers: [CAP-3]
level: strict
sites:
  slow.example:
    /pausing: { body: piece, repeat: 3, every: 599900ms }
    /stalled: { body: piece, stall: true }
steps:
  - { get: http://slow.example/pausing, expect: served }
  - get: http://slow.example/stalled
    expect:
      outcome: cut
      elapsed: { at_least: 10m, at_most: 600100ms }
      audit: [{ verdict: allow }, { outcome: idle }]
---
name: A client connection with no request is closed after 30 seconds
covers: [CAP-3]
level: strict
steps:
  - { raw: "", partial: true, expect: { outcome: cut, elapsed: { at_least: 30s, at_most: 30100ms } } }
catches: [idle-client-kept]
---
name: The operator can set other time limits
covers: [CAP-3]
policy:
  limits: { answer: 2m, idle: 5m, connect: 1s }
dns:
  void.example: public2
silent: [public2]
sites:
  slow.example:
    /thinking: { delay: 119s }
    /pausing: { body: piece, repeat: 2, every: 299s }
steps:
  - { get: http://slow.example/thinking, expect: served }
  - { get: https://slow.example/pausing, expect: served }
  - { get: http://void.example/, expect: { outcome: failed, elapsed: { at_most: 1100ms } } }
---
name: An empty line behind a body does not start the next head's time
covers: [HTTP-5]
level: strict
steps:
  - { connection: a, raw: [POST http://site.example/ HTTP/1.1, "Host: site.example", "Content-Length: 1", "", x, ""], expect: served }
  - wait: 20s
  - { connection: a, raw: [GET http://site.example/ HTTP/1.1, "Host: site.example", "", ""], expect: served }
catches: [empty-line-starts-head]
