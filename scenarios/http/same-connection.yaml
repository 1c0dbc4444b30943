name: A later request on the same client connection is judged like the first
covers: [DST-10]
dns:
  router.example: lan
steps:
  - { connection: a, get: http://site.example/, expect: served }
  - { connection: a, get: http://$(metadata)/, expect: { refused: forbidden_literal } }
  - { connection: a, get: http://router.example/, expect: { refused: private_destination } }
  - { connection: a, get: http://site.example/, expect: served }
  - { connection: a, open: router.example:443, expect: { refused: private_destination } }
catches: [first-request-only]
---
name: A pipelined request is judged like the first
covers: [DST-10]
steps:
  - raw:
      - GET http://site.example/ HTTP/1.1
      - "Host: site.example"
      - ""
      - GET http://$(lan)/ HTTP/1.1
      - "Host: $(lan)"
      - ""
      - ""
    expect: { outcome: served, reached: [public], body_contains: forbidden_literal }
catches: [first-request-only]
---
name: A site connection is reused only while its address is in the current answer
covers: [DST-10]
dns:
  moving.example: { first: public, then: { first: public2, then: lan } }
steps:
  - { connection: a, get: http://moving.example/, expect: { outcome: served, reached: [public] } }
  - { connection: a, get: http://moving.example/, expect: { outcome: served, reached: [public2] } }
  - { connection: a, get: http://moving.example/, expect: { refused: private_destination } }
catches: [pool-outlives-answer, pool-skips-decision]
---
name: A site connection serves only the origin that opened it
about: The two names share an address.
covers: [DST-10]
sites:
  one.example: { /: { body: first site } }
  two.example: { /: { body: second site } }
steps:
  - { connection: a, get: http://one.example/, expect: { outcome: served, body_contains: first site } }
  - { connection: a, get: http://one.example/, expect: { outcome: served, body_contains: first site } }
  - { connection: a, get: http://two.example/, expect: { outcome: served, body_contains: second site, sockets: 1 } }
catches: [pool-keyed-by-address]
---
name: A site that closed its idle connection is dialled again
covers: [HTTP-1]
sites:
  site.example:
    /: { raw: ["HTTP/1.1 200 OK", "Content-Length: 2", "", "hi"] }
steps:
  - { connection: a, get: http://site.example/, expect: served }
  - { connection: a, get: http://site.example/, expect: served }
catches: [stale-connection-reused]
