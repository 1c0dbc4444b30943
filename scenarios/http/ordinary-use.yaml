name: Every method reaches the site with its body and its repeated fields
covers: [HTTP-1]
each:
  method: [POST, PUT, PATCH, DELETE, OPTIONS, PROPFIND]
steps:
  - request:
      method: $(method)
      url: http://site.example/a?b
      headers: { X-Twice: [one, two] }
      body: hello
    expect:
      outcome: served
      site_got: [$(method) /a?b hello]
      site_saw: { X-Twice: "one, two" }
---
name: A client that waits for 100 Continue gets it
covers: [HTTP-1]
steps:
  - connection: a
    partial: true
    raw: [PUT http://site.example/ HTTP/1.1, "Host: site.example", "Expect: 100-continue", "Content-Length: 2", "", ""]
  - connection: a
    partial: true
    raw: hi
    expect: { outcome: served, client_saw: { "100": Continue } }
catches: [interim-responses-swallowed]
---
name: Large bodies pass whole in both directions
covers: [HTTP-1]
each:
  scheme: [http, https]
sites:
  files.example:
    /sized: { size: 3MiB }
    /chunked: { size: 10KiB, repeat: 100 }
steps:
  - request: { method: PUT, url: $(scheme)://files.example/chunked, size: 3MiB }
    expect: served
  - request: { method: PUT, url: $(scheme)://files.example/sized, size: 10KiB, repeat: 100 }
    expect: served
---
name: Each event of a stream reaches the client before the next is sent, for eleven minutes
source: https://github.com/onyx-dot-app/onyx/pull/11447
covers: [HTTP-1, CAP-3]
each:
  scheme: [http, https]
sites:
  feed.example:
    /: { body: "data: twenty bytes\n\n", repeat: 331, every: 2s }
steps:
  - get: $(scheme)://feed.example/
    expect: { outcome: served, elapsed: { at_least: 660s }, longest_pause: { at_most: 2010ms } }
catches: [response-buffered, progress-not-noted]
---
name: A slow upload is not timed out while it makes progress
covers: [HTTP-1, CAP-3]
steps:
  - request: { method: POST, url: http://site.example/, body: piece, repeat: 5, every: 599s }
    expect: { outcome: served, elapsed: { at_least: 2396s } }
catches: [answer-limit-from-first-byte]
---
name: Each port and scheme of a host is a site of its own
covers: [HTTP-1]
sites:
  site.example: { /: { body: any other } }
  http://site.example:8080: { /: { body: plain 8080 } }
  https://site.example: { /: { body: secure } }
steps:
  - { connection: a, get: http://site.example:8080/, expect: { body_contains: plain 8080, site_saw: { Host: site.example:8080 } } }
  - { connection: a, get: http://site.example/, expect: { outcome: served, body_contains: any other } }
  - { connection: a, get: https://site.example/, expect: { body_contains: secure } }
---
name: The gateway follows no redirect itself, so a credential stays with its origin
source: https://github.com/aio-libs/aiohttp/pull/12275
covers: [HTTP-1, DST-10]
each:
  elsewhere: [http://api.example:8443/, https://api.example/]
sites:
  http://api.example: { /: { redirect: $(elsewhere) } }
steps:
  - get: http://api.example/
    headers: { Authorization: Bearer token12345 }
    expect: { status: 302, sockets: 1, site_got: [GET /], client_saw: { Location: $(elsewhere) } }
