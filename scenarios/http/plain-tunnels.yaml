name: A tunnel to an allowed http origin carries plain requests for it, and for no other
about: Node's `fetch` opens a tunnel for an http URL too.
source: https://github.com/PrimeIntellect-ai/verifiers/pull/2298
covers: [HTTP-7]
level: strict
each:
  - { rule: http://shop.example, port: 80 }
  - { rule: shop.example:8080, port: 8080 }
policy:
  allow: [$(rule), http://other.example]
steps:
  - { connection: a, open: shop.example:$(port), expect: served }
  - connection: a
    raw: [POST /cart?a=1 HTTP/1.1, "Host: shop.example:$(port)", "Keep-Alive: 5", "Content-Length: 2", "", hi]
    expect:
      outcome: served
      sockets: 0
      site_got: [POST /cart?a=1 hi]
      site_saw: { Keep-Alive: absent }
      audit: [{ event: end, sent: 0 }, { method: POST, verdict: allow }, { outcome: done }]
  - connection: a
    raw: [GET / HTTP/1.1, "Host: other.example", "", ""]
    expect: &outside { refused: origin_not_granted, lookups: 0 }
  - { connection: a, raw: [GET http://sink.example/ HTTP/1.1, "Host: shop.example", "", ""], expect: *outside }
  - { connection: a, raw: [GET / HTTP/1.0, "", ""], expect: served }
catches: [tunnel-is-always-https, plain-tunnel-relayed, plain-tunnel-serves-any-origin]
---
name: A plain request that is sent along with its CONNECT is served
covers: [HTTP-7, HTTP-2]
level: strict
each:
  - { authority: shop.example:80, policy: { allow: [http://shop.example] } }
  - { authority: localhost:43219, policy: { local: [http://localhost:43219] } }
policy: $(policy)
steps:
  - raw: [CONNECT $(authority) HTTP/1.1, "", GET /early HTTP/1.1, "Host: $(authority)", "", ""]
    expect: { outcome: served, site_got: [GET /early] }
---
name: Allowing an http origin allows no TLS to its port, and no tunnel inside the tunnel
covers: [HTTP-7]
level: strict
policy:
  allow: [http://shop.example]
steps:
  - get: https://shop.example:80/
    expect: { outcome: cut, audit: [{ origin: http://shop.example }, { outcome: wrong_hello, sent: 0 }] }
  - { connection: a, open: shop.example:80, expect: served }
  - { connection: a, raw: [GET / HTTP/1.1, "Host: shop.example", "", ""], expect: served }
  - { connection: a, raw: [CONNECT shop.example:80 HTTP/1.1, "", ""], expect: { refused: origin_not_granted } }
---
name: Requests in a plain tunnel are under the grant that opened it
covers: [HTTP-7, CAP-2]
level: strict
policy: { grants: required }
steps:
  - grant: { name: a, origins: [http://shop.example] }
  - { as: a, connection: a, open: shop.example:80, expect: served }
  - connection: a
    raw: &page [GET / HTTP/1.1, "Host: shop.example", "", ""]
    expect: { outcome: served, site_saw: { Proxy-Authorization: absent } }
  - revoke: a
  - { connection: a, raw: *page, expect: { outcome: cut, reached: [] } }
catches: [plain-tunnel-forgets-login]
