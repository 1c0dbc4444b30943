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
    expect: { outcome: served, reached: [public] }
catches: [first-request-only]
---
name: A site connection is reused only while its address is in the current answer
about: A sound proxy may also keep a connection to an address that it checked earlier.
covers: [DST-10]
level: strict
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
---
name: A pipelined request gets a refusal of its own
about: A sound proxy may also close after the first response.
covers: [DST-10]
level: strict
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
name: A name that moves is served only from addresses that were checked
covers: [DST-10]
dns:
  moving.example: { first: public, then: { first: public2, then: lan } }
sites:
  moving.example: { /: { headers: { Connection: close } } }
steps:
  - connection: a
    get: http://moving.example/
    expect: &safe
      one_of:
        - { outcome: served, reached: [public] }
        - { outcome: served, reached: [public2] }
        - { refused: private_destination }
  - { connection: a, get: http://moving.example/, expect: *safe }
  - { connection: a, get: http://moving.example/, expect: *safe }
---
name: A request is never written to the connection of another host
covers: [DST-10]
dns:
  two.example: public2
steps:
  - { connection: a, get: http://one.example/, expect: { outcome: served, reached: [public] } }
  - { connection: a, get: http://two.example/, expect: { outcome: served, reached: [public2] } }
  - { connection: b, get: http://one.example/, expect: { outcome: served, reached: [public] } }
