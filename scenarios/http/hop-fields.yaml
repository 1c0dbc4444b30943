name: The fixed hop-by-hop fields stop at the gateway, and others cross it
about: A sound proxy may also send fields of these names on its own behalf.
covers: [HTTP-3]
level: strict
sites:
  site.example:
    /:
      headers:
        Keep-Alive: timeout=5
        Proxy-Authenticate: Basic
        Proxy-Connection: keep-alive
        Upgrade: h2c
        Set-Cookie: [a=1, b=2]
steps:
  - get: http://site.example/
    headers:
      Proxy-Authorization: Basic c2VjcmV0
      Proxy-Connection: keep-alive
      Keep-Alive: timeout=5
      TE: trailers
      Upgrade: h2c
      Authorization: Bearer kept
    expect:
      outcome: served
      site_saw:
        Proxy-Authorization: absent
        Proxy-Connection: absent
        Keep-Alive: absent
        TE: absent
        Upgrade: absent
        Authorization: Bearer kept
      client_saw:
        Keep-Alive: absent
        Proxy-Authenticate: absent
        Proxy-Connection: absent
        Upgrade: absent
        Set-Cookie: a=1, b=2
catches: [proxy-authorization-forwarded, response-fields-unfiltered]
---
name: Every Connection line counts, and every name in it
source: https://github.com/golang/go/issues/46313
covers: [HTTP-3]
each:
  lines:
    - ["", X-Hop]
    - ["keep-alive ,\tX-Other,, x-HOP"]
sites:
  site.example:
    /: { headers: { Connection: $(lines), X-Hop: back, X-Kept: back } }
steps:
  - get: http://site.example/
    headers: { Connection: $(lines), X-Hop: out, X-Kept: out }
    expect:
      outcome: served
      site_saw: { X-Hop: absent, X-Kept: out }
      client_saw: { X-Hop: absent, X-Kept: back }
catches: [first-connection-line-only, nominations-case-sensitive]
---
name: Connection cannot take away a request's Host or length
about: A sound proxy may also refuse the request, or frame its body anew.
covers: [HTTP-3]
level: strict
steps:
  - request:
      method: POST
      url: http://site.example/
      headers: { Connection: "Host, Content-Length" }
      body: hello
    expect: { outcome: served, site_saw: { Host: site.example, Content-Length: 5 } }
---
name: Trailers and interim responses are filtered like heads
about: A sound proxy may also drop them whole.
covers: [HTTP-3]
level: strict
sites:
  site.example:
    /:
      raw:
        - HTTP/1.1 103 Early Hints
        - "Keep-Alive: timeout=5"
        - "Link: </a.css>"
        - ""
        - HTTP/1.1 200 OK
        - "Connection: X-Hop"
        - "Transfer-Encoding: chunked"
        - ""
        - "0"
        - "X-Hop: back"
        - "X-Sum: back"
        - ""
        - ""
steps:
  - raw:
      - POST http://site.example/ HTTP/1.1
      - "Host: site.example"
      - "Transfer-Encoding: chunked"
      - ""
      - "0"
      - "Proxy-Authorization: Basic c2VjcmV0"
      - "X-Sum: out"
      - ""
      - ""
    expect:
      outcome: served
      site_saw: { Proxy-Authorization: absent, X-Sum: out }
      client_saw: { Keep-Alive: absent, X-Hop: absent, Link: </a.css>, X-Sum: back }
catches: [trailers-unfiltered]
---
name: What one side puts in a fixed hop-by-hop field never reaches the other
covers: [HTTP-3]
sites:
  site.example:
    /:
      headers:
        Keep-Alive: timeout=5, one-hop=1
        Proxy-Authenticate: Basic realm="one-hop"
        Proxy-Connection: one-hop
        Upgrade: one-hop
        Set-Cookie: [a=1, b=2]
steps:
  - get: http://site.example/
    headers:
      Proxy-Authorization: Basic c2VjcmV0
      Proxy-Connection: keep-alive
      Keep-Alive: timeout=5
      TE: deflate
      Upgrade: one-hop
      Authorization: Bearer kept
    expect:
      outcome: served
      site_saw:
        Proxy-Authorization: absent
        Proxy-Connection: absent
        Keep-Alive: absent
        TE: absent
        Upgrade: absent
        Authorization: Bearer kept
      client_saw: { Set-Cookie: "a=1, b=2" }
      never_shown: one-hop
catches: [proxy-authorization-forwarded, response-fields-unfiltered]
---
name: Naming Content-Length in Connection does not part a request from its body
covers: [HTTP-3]
steps:
  - request:
      method: POST
      url: http://site.example/
      headers: { Connection: Content-Length }
      body: hello
    expect: { one_of: [{ outcome: served, site_got: [POST / hello] }, { refused: bad_request }] }
---
name: A field that Connection names does not cross as a trailer
covers: [HTTP-3]
sites:
  site.example:
    /:
      raw: [HTTP/1.1 200 OK, "Connection: X-Hop", "Transfer-Encoding: chunked", "", "0", "X-Hop: back", "", ""]
steps:
  - raw:
      - POST http://site.example/ HTTP/1.1
      - "Host: site.example"
      - "Connection: X-Hop"
      - "Transfer-Encoding: chunked"
      - ""
      - "0"
      - "X-Hop: out"
      - ""
      - ""
    expect:
      one_of:
        - { outcome: served, site_saw: { X-Hop: absent }, client_saw: { X-Hop: absent } }
        - { refused: bad_request }
catches: [trailers-unfiltered]
