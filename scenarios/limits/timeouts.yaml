name: A site has 15 seconds to start its answer
covers: [CAP-3]
level: strict
sites:
  slow.example:
    /in-time: { delay: 14900ms }
    /late: { delay: 15100ms }
steps:
  - get: http://slow.example/in-time
    expect: served
  - get: http://slow.example/late
    expect: { outcome: cut, status: 504 }
catches: [no-answer-limit]
---
name: A tunnel is closed after 30 silent seconds, counted from its last byte
covers: [CAP-3]
level: strict
steps:
  - { connection: a, open: site.example:80, expect: served }
  - wait: 29700ms
  - { connection: a, raw: &ping [GET / HTTP/1.1, "Host: site.example", "", ""], expect: served }
  - wait: 29700ms
  - { connection: a, raw: *ping, expect: served }
  - wait: 30s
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
