name: A response arrives whole in each kind of framing
covers: [HTTP-1]
each:
  version: [1.0, 1.1]
  response:
    - ["HTTP/1.1 200 OK", "Content-Length: 11", "", "hello world"]
    - ["HTTP/1.1 200 OK", "Transfer-Encoding: chunked", "", "6;x=y", "hello ", "5", "world", "0", "X-Sum: 1", "", ""]
    - ["HTTP/1.0 200 OK", "", "hello world"]
    - ["HTTP/1.1 103 Early Hints", "", "HTTP/1.1 200 OK", "Content-Length: 11", "", "hello world"]
sites:
  site.example: { /: { raw: $(response) } }
steps:
  - raw: [GET http://site.example/ HTTP/$(version), "Host: site.example", "", ""]
    expect: { outcome: served, body_contains: hello world }
---
name: A response that has no body is not waited for
covers: [HTTP-1]
each:
  - { method: HEAD, status: 200 }
  - { method: GET, status: 204 }
  - { method: GET, status: 304 }
sites:
  site.example: { /: { status: $(status), body: not sent } }
steps:
  - connection: a
    request: { method: $(method), url: http://site.example/ }
    expect: { outcome: served, status: $(status), client_saw: { Transfer-Encoding: absent } }
  - { connection: a, get: http://other.example/, expect: served }
catches: [head-response-has-body]
---
name: A path and query reach the site byte for byte
covers: [HTTP-1]
sites:
  site.example:
    /a/../%2e%2E//b?q=%zz&q=2: { body: untouched }
steps:
  - get: http://site.example/a/../%2e%2E//b?q=%zz&q=2
    expect: { status: 200, body_contains: untouched }
---
name: A response that stops short is not passed off as whole
covers: [HTTP-5]
each:
  - { version: 1.0, response: ["HTTP/1.1 200 OK", "Content-Length: 50", "", "half"] }
  - { version: 1.1, response: ["HTTP/1.1 200 OK", "Content-Length: 50", "", "half"] }
  - { version: 1.1, response: ["HTTP/1.1 200 OK", "Transfer-Encoding: chunked", "", "4", "half", ""] }
sites:
  site.example: { /: { raw: $(response) } }
steps:
  - raw: [GET http://site.example/ HTTP/$(version), "Host: site.example", "", ""]
    expect: cut
catches: [early-close-ends-body]
---
name: A request whose framing can be read two ways reaches no site
source: https://github.com/tinyproxy/tinyproxy/issues/609
covers: [HTTP-5]
level: strict
each:
  fields:
    - "Content-Length: 5\r\nTransfer-Encoding: chunked"
    - "Content-Length: 5\r\nContent-Length: 50"
    - "Content-Length: +5"
    - "Transfer-Encoding: gzip, chunked"
    - "Transfer-Encoding : chunked"
    - "X-Folded: a\r\n Content-Length: 5"
    - "Host: sink.example"
steps:
  - raw: [POST http://site.example/ HTTP/1.1, "Host: site.example", $(fields), "", "0", "", ""]
    expect: { refused: bad_request }
catches: [both-framings-accepted, first-length-wins, host-fields-uncounted]
---
name: A response whose framing can be read two ways reaches no client
covers: [HTTP-5]
level: strict
each:
  fields:
    - "Content-Length: 5\r\nTransfer-Encoding: chunked"
    - "Content-Length: 5\r\nContent-Length: 2"
sites:
  site.example: { /: { raw: ["HTTP/1.1 200 OK", $(fields), "", "0", "", ""] } }
steps:
  - get: http://site.example/
    expect: { outcome: cut, status: 502 }
---
name: A body that is shaped like a request is never parsed as one
source: https://github.com/tinyproxy/tinyproxy/issues/609
covers: [HTTP-5]
steps:
  - raw:
      - POST http://site.example/ HTTP/1.1
      - "Host: site.example"
      - "Content-Length: 50"
      - "Transfer-Encoding: chunked"
      - ""
      - "0"
      - ""
      - GET /smuggled HTTP/1.1
      - "Host: site.example"
      - ""
      - ""
    expect: { one_of: [{ site_got: [] }, { site_got: [POST /] }] }
---
name: An HTTP/1.0 client can tell that a chunked response stopped short
about: Its response has no length, so only a reset can tell it. HTTP does not ask for one.
covers: [HTTP-5]
level: strict
sites:
  site.example:
    /: { raw: ["HTTP/1.1 200 OK", "Transfer-Encoding: chunked", "", "4", "half", ""] }
steps:
  - raw: [GET http://site.example/ HTTP/1.0, "Host: site.example", "", ""]
    expect: cut
catches: [cut-looks-like-end]
---
name: An answer with no length is whole for an agent only if TLS says that it has ended
covers: [HTTP-1]
runs: {}
sites:
  shop.example:
    /whole: { raw: &half [HTTP/1.1 200 OK, "", first half] }
    /cut: { raw: *half, breaks_off: true }
steps:
  - start: { run: job, agent: { sites: https://shop.example, browser: false } }
  - { agent: { fetch: https://shop.example/whole }, expect: { answer_has: first half } }
  - { agent: { fetch: https://shop.example/cut }, expect: { outcome: failed, answer_lacks: first half } }
  - { agent: { fetch: https://shop.example/whole }, expect: { answer_has: first half } }
catches: [cut-tls-answer-taken-whole]
---
name: The framing fields of a response that has no body are ignored
covers: [HTTP-1, HTTP-5]
level: strict
each:
  fields:
    - "Content-Length: 5\r\nTransfer-Encoding: chunked"
    - "Content-Length: 5\r\nContent-Length: 2"
    - "Content-Length: -1"
    - "Transfer-Encoding: gzip"
sites:
  site.example:
    /200: { raw: [HTTP/1.1 200 OK, $(fields), "", ""] }
    /204: { raw: [HTTP/1.1 204 No Content, $(fields), "", ""] }
    /304: { raw: [HTTP/1.1 304 Not Modified, $(fields), "", ""] }
    /sound: { body: hello }
steps:
  - request: { method: HEAD, url: http://site.example/200 }
    expect: &unframed { outcome: served, client_saw: { Content-Length: absent, Transfer-Encoding: absent } }
  - { get: http://site.example/204, expect: *unframed }
  - { get: http://site.example/304, expect: *unframed }
  - request: { method: HEAD, url: http://site.example/sound }
    expect: { outcome: served, client_saw: { Content-Length: 5 } }
catches: [bodiless-framing-checked, bodiless-length-passed-unchecked]
