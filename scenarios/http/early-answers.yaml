name: The rest of a body that its site has turned down is never read as a request
covers: [HTTP-1, HTTP-5]
level: strict
sites:
  site.example:
    /upload: { raw: [HTTP/1.1 413 Too Large, "Content-Length: 0", "", ""], early: true, stall: true }
steps:
  - raw: [PUT http://site.example/upload HTTP/1.1, "Host: site.example", "Content-Length: 60", "", ""]
    connection: c
    expect: { status: 413, client_saw: { Connection: close } }
  - raw: [GET http://other.example/ HTTP/1.1, "Host: other.example", "", ""]
    connection: c
    expect: { sockets: 0, lookups: 0 }
---
name: What a site says unasked on a kept connection answers no later request
covers: [DST-10]
level: strict
sites:
  site.example:
    /: { body: fresh }
    /first:
      raw: [HTTP/1.1 200 OK, "Content-Length: 0", "", ""]
      then: [HTTP/1.1 408 Timeout, "Content-Length: 0", "", ""]
      stall: true
steps:
  - { get: http://site.example/first, connection: c, expect: { status: 200 } }
  - wait: 200ms
  - { get: http://site.example/, connection: c, expect: { body_contains: fresh, sockets: 1 } }
