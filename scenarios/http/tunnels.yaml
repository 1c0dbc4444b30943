name: Bytes sent along with a CONNECT reach the site
covers: [HTTP-2]
sites:
  site.example: { /early: { body: got it } }
steps:
  - raw:
      - CONNECT site.example:80 HTTP/1.1
      - ""
      - GET /early HTTP/1.1
      - "Host: site.example"
      - ""
      - ""
    expect: { outcome: served, body_contains: got it }
catches: [early-bytes-dropped]
---
name: What follows a refused CONNECT or a refused request's head is never run as a request
covers: [HTTP-2]
each:
  head:
    - "CONNECT $(lan):443 HTTP/1.1"
    - "POST http://$(lan)/ HTTP/1.1\r\nHost: x\r\nContent-Length: 57"
steps:
  - raw: [$(head), "", GET http://sink.example/ HTTP/1.1, "Host: sink.example", "", ""]
    expect: { refused: forbidden_literal, lookups: 0 }
catches: [refusal-keeps-reading]
---
name: A plain WebSocket upgrade is refused, and one inside TLS reaches its site
covers: [HTTP-4]
level: strict
steps:
  - get: http://chat.example/
    headers: &upgrade { Connection: Upgrade, Upgrade: WebSocket }
    expect: { refused: upgrade, lookups: 0, client_saw: { Connection: close } }
  - get: https://chat.example/
    headers: *upgrade
    expect: { outcome: served, site_saw: { Upgrade: WebSocket } }
catches: [websocket-forwarded]
---
name: When the client closes its side of a tunnel, the site can still answer in full
about: RFC 9110 also lets a proxy close both sides once either has closed.
source: https://github.com/rhobuild/runpool/pull/38
covers: [HTTP-2]
level: strict
sites:
  site.example:
    /: { after_close: true, raw: ["HTTP/1.0 200 OK", "", ""], size: 1MiB }
steps:
  - { connection: a, open: site.example:80 }
  - connection: a
    raw: [POST / HTTP/1.1, "Host: site.example", "Content-Length: 1024", "", ""]
    size: 1KiB
    half_close: true
    expect: { outcome: served, audit: [{ event: end, outcome: done }] }
catches: [half-close-ends-tunnel, half-close-not-passed-on]
---
name: A tunnel that breaks off does not look as if it had ended
covers: [HTTP-2]
level: strict
sites:
  site.example:
    /: { raw: ["HTTP/1.0 200 OK", "", "only the start"], stall: true }
steps:
  - { connection: a, open: site.example:80 }
  - { connection: a, raw: [GET / HTTP/1.1, "Host: site.example", "", ""], expect: cut }
catches: [broken-tunnel-closed-cleanly]
