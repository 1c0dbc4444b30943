name: A URL with a user name or password is refused
source: https://github.com/browser-use/browser-use/pull/1561
covers: [DST-1]
policy:
  allow: [site.example]
each:
  url:
    - http://site.example:80@sink.example/
    - http://site.example%3A@sink.example/
    - http://me:secret@site.example/
    - http://:secret@site.example/
    - https://me@site.example/
steps:
  - get: $(url)
    expect: { refused: userinfo, lookups: 0 }
catches: [userinfo-accepted]
---
name: Only http is forwarded
about: An https URL outside a tunnel would leave as plain text.
covers: [DST-1]
each:
  url: [ftp://site.example/, gopher://site.example:70/_x, "file:///etc/passwd", ws://site.example/, https://site.example/]
steps:
  - raw: ["GET $(url) HTTP/1.1", "Host: site.example", "", ""]
    expect: { refused: scheme, lookups: 0 }
catches: [any-scheme, https-sent-in-plain]
---
name: A target that names no valid host is a bad request
covers: [DST-1]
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
