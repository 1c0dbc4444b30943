name: A site is asked for the host that was judged, whatever the client's Host says
source: https://github.com/openai/codex/pull/13275
covers: [DST-9]
policy:
  allow: [http://site.example]
each:
  claimed: [sink.example, site.example:8080]
steps:
  - get: http://site.example/
    headers: { Host: $(claimed) }
    expect:
      one_of:
        - { outcome: served, site_saw: { Host: site.example } }
        - { refused: bad_request }
catches: [client-host-kept]
---
name: Inside TLS, a client cannot ask an allowed address for another host
covers: [DST-9]
known_gap:
  why: The gateway does not open TLS, so it cannot see a Host field that differs from the tunnel's name.
  breaks: no-forbidden-socket
  says: got Host
policy:
  allow: [https://site.example]
steps:
  - get: https://site.example/
    headers: { Host: sink.example }
---
name: The Host field decides neither what is judged nor where a request goes
covers: [DST-9]
each:
  inside: [$(lan), router.example]
dns:
  router.example: lan
steps:
  - get: http://site.example/
    headers: { Host: $(inside) }
    expect:
      one_of:
        - { outcome: served, reached: [public], site_saw: { Host: site.example } }
        - { refused: bad_request }
  - get: http://$(inside)/
    headers: { Host: site.example }
    expect: refused
  - raw: ["CONNECT $(inside):443 HTTP/1.1", "Host: site.example:443", "", ""]
    expect: refused
catches: [client-host-kept]
