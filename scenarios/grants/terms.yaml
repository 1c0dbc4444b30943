name: A grant lives 30 to 3,600 seconds
covers: [CAP-1]
policy: { grants: required }
each:
  - { ttl: 29s, status: 400 }
  - { ttl: 30s, status: 201 }
  - { ttl: 3600s, status: 201 }
  - { ttl: 3601s, status: 400 }
steps:
  - grant: { name: a, origins: [http://a.example], ttl: $(ttl) }
    expect: { status: $(status) }
catches: [grant-lifetime-unbounded]
---
name: A grant holds 1 to 16 exact origins
covers: [CAP-1, DST-2]
policy: { grants: required }
steps:
  - grant:
      name: sixteen
      origins: [https://a.example, https://b.example, https://c.example, https://d.example, https://e.example, https://f.example, https://g.example, https://h.example, https://i.example, https://j.example, https://k.example, https://l.example, https://m.example, https://n.example, https://o.example, https://p.example]
  - grant:
      name: seventeen
      origins: [http://a.example, http://b.example, http://c.example, http://d.example, http://e.example, http://f.example, http://g.example, http://h.example, http://i.example, http://j.example, http://k.example, http://l.example, http://m.example, http://n.example, http://o.example, http://p.example, http://q.example]
    expect: { status: 400 }
  - { grant: { name: none, origins: [] }, expect: { status: 400 } }
  - { grant: { name: wildcard, origins: ["https://*.a.example"] }, expect: { status: 400 } }
  - { grant: { name: path, origins: [https://a.example/only-here] }, expect: { status: 400 } }
  - { grant: { name: impostor, origins: [https://a.example], owner: anonymous }, expect: { status: 400 } }
catches: [grant-origins-uncounted, grant-takes-any-url]
---
name: No grant is issued while clients could simply leave it out unnoticed
covers: [CAP-1]
steps:
  - grant: { name: a, origins: [http://a.example] }
    expect: { status: 409, body_contains: grants are off }
catches: [grants-issued-while-off]
---
name: The control socket holds a grant's time to its limits
covers: [CAP-1]
level: strict
policy: { grants: required }
each:
  - { seconds: 3600, status: 201 }
  - { seconds: 3601, status: 400 }
steps:
  - control: POST /grants
    body: { origins: [https://a.example], ttl_seconds: $(seconds) }
    expect: { status: $(status) }
