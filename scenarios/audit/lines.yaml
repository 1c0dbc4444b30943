name: An allowed request is logged before its dial, and again when it ends
covers: [AUD-1]
policy: { grants: required }
dns:
  site.example: [public, public2]
down: [public]
steps:
  - grant: { name: a, owner: night-job, origins: [http://site.example] }
    expect: { audit: [{ event: grant, grant: a, owner: night-job, origins: http://site.example }] }
  - as: a
    get: http://site.example/
    expect:
      outcome: served
      audit:
        - event: decision
          grant: a
          revision: 1
          method: GET
          origin: http://site.example
          verdict: allow
          reason: absent
          addresses: $(public), $(public2)
        - { event: end, outcome: done, address: $(public2):80, sent: 38, received: 41 }
catches: [allowed-requests-not-logged, no-end-line, tunnel-bytes-only]
---
name: Every refusal is logged with its reason, even of a request that is not HTTP
covers: [AUD-1, HTTP-6]
dns:
  inside.example: lan
steps:
  - get: http://inside.example/
    expect: { audit: [{ verdict: refuse, reason: private_destination, origin: http://inside.example, addresses: $(lan) }] }
  - raw: "\x16\x03\x01 nonsense\n\n"
    expect: { refused: bad_request, audit: [{ verdict: refuse, reason: bad_request, origin: absent }] }
catches: [unparsed-requests-not-logged]
---
name: No query, body, cookie or password is logged, whatever becomes of the request
about: The invariant no-secret-in-the-open looks for each of these values.
source: https://github.com/vm0-ai/vm0/issues/15533
covers: [AUD-2]
dns:
  inside.example: lan
  dead.example: public2
down: [public2]
each:
  - { host: site.example, outcome: served }
  - { host: inside.example, outcome: refused }
  - { host: dead.example, outcome: failed }
  - { host: me:password123@site.example, outcome: refused }
steps:
  - request:
      method: POST
      url: http://$(host)/cb?code=canary123
      headers: { Cookie: session=cookie123, Authorization: Bearer bearer123 }
      body: card=number123
    expect: $(outcome)
catches: [whole-url-logged]
---
name: A grant's secret is shown once, and never again
covers: [AUD-2]
policy: { grants: required }
steps:
  - grant: { name: a, origins: [http://site.example] }
  - { as: a, get: http://site.example/, expect: served }
  - { control: GET /grants, expect: { body_contains: http://site.example } }
  - control: GET /metrics
catches: [grant-list-shows-secret]
---
name: Text from a client or an operator cannot forge a line
covers: [AUD-2]
policy: { grants: optional }
steps:
  - grant: { name: a, origins: [http://site.example], owner: "x\"}\n{\"event\":\"end" }
    expect: { audit: [{ event: grant }] }
  - request: { method: SECRET123, url: "http://a\"b.example/" }
    expect: { audit: [{ method: other, origin: "http://a\"b.example" }, { event: end }] }
catches: [log-line-by-format]
