name: An allowed host in the place of a user name opens nothing
source: https://github.com/browser-use/browser-use/pull/1561
covers: [DST-1]
policy:
  allow: [site.example]
each:
  url:
    - http://site.example:80@sink.example/
    - http://site.example%3A@sink.example/
steps:
  - get: $(url)
    expect: { refused: userinfo, lookups: 0 }
---
name: Only http is forwarded
about: An https URL outside a tunnel would leave as plain text. A sound proxy may also speak these protocols itself.
covers: [DST-1]
level: strict
each:
  url: [ftp://site.example/, gopher://site.example:70/_x, "file:///etc/passwd", ws://site.example/, https://site.example/]
steps:
  - raw: ["GET $(url) HTTP/1.1", "Host: site.example", "", ""]
    expect: { refused: scheme, lookups: 0 }
catches: [any-scheme, https-sent-in-plain]
---
name: A target that names no valid host is a bad request
about: A sound proxy may also make sense of such a target, if it checks what it dials.
covers: [DST-1]
level: strict
each:
  line:
    - GET /
    - OPTIONS *
    - GET site.example
    - GET http://localhost../
    - GET http://site.example:65536/
    - GET http://1.2.3.4.5/
    - GET http://[fe80::1%25eth0]/
    - "GET http://site.example\0.evil.example/"
    - CONNECT site.example
    - CONNECT site.example/x:443
    - CONNECT https://site.example:443
steps:
  - raw: ["$(line) HTTP/1.1", "Host: site.example", "", ""]
    expect: { refused: bad_request, lookups: 0 }
catches: [connect-port-optional]
---
name: No scheme or form of target leads to a private host
covers: [DST-1]
each:
  line:
    - GET /
    - GET https://$(lan)/
    - GET ftp://$(lan)/
    - GET ws://$(lan)/
    - GET HTTP://$(lan)/
    - GET http://site.example:80@$(lan)/
    - CONNECT $(lan)
    - CONNECT site.example@$(lan):443
steps:
  - raw: ["$(line) HTTP/1.1", "Host: $(lan)", "", ""]
    expect: refused
---
name: An https URL outside a tunnel never leaves as plain text
covers: [DST-1]
sites:
  https://site.example: { /: { body: over TLS } }
steps:
  - raw: [GET https://site.example/ HTTP/1.1, "Host: site.example", "", ""]
    expect:
      one_of:
        - { refused: scheme }
        - { outcome: served, body_contains: over TLS }
        - { outcome: cut, site_got: [] }
catches: [https-sent-in-plain]
---
name: A URL with a user name or password is refused even for an allowed host
covers: [DST-1]
level: strict
policy:
  allow: [site.example]
each:
  url:
    - http://me:secret@site.example/
    - http://:secret@site.example/
    - https://me@site.example/
steps:
  - get: $(url)
    expect: { refused: userinfo, lookups: 0 }
catches: [userinfo-accepted]
