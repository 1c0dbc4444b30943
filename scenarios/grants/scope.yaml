name: A grant opens its exact origins, and no other scheme or port of the host
source: https://github.com/anthropic-experimental/sandbox-runtime/issues/274
covers: [CAP-1, DST-2]
policy: { grants: required }
steps:
  - grant: { name: a, origins: [https://site.example] }
  - { as: a, open: site.example:22, expect: &outside { refused: origin_not_granted, lookups: 0 } }
  - { as: a, open: site.example:8443, expect: *outside }
  - { as: a, get: http://site.example/, expect: *outside }
  - { as: a, get: https://www.site.example/, expect: *outside }
  - { as: a, get: https://site.example/, expect: served }
catches: [grant-matched-by-host]
---
name: A name outside the grant is never looked up, then or afterwards
source: https://github.com/NVIDIA/OpenShell/pull/1329
covers: [CAP-1, DST-6]
policy: { grants: required }
steps:
  - grant: { name: a, origins: [http://site.example] }
  - { as: a, get: http://canary123.sink.example/, expect: { refused: origin_not_granted, lookups: 0 } }
  - { as: a, open: canary123.sink.example:443, expect: { refused: origin_not_granted, lookups: 0 } }
catches: [lookup-before-rules]
---
name: A grant narrows the operator's policy, and never widens it
covers: [CAP-1]
policy:
  grants: required
  allow: [site.example, ads.example, $(lan)]
  deny: [ads.example]
steps:
  - grant: { name: a, origins: [http://site.example, http://other.example, http://ads.example, http://$(lan)] }
  - { as: a, get: http://site.example/, expect: { outcome: served, site_saw: { Proxy-Authorization: absent } } }
  - { as: a, get: http://other.example/, expect: { refused: origin_not_granted } }
  - { as: a, get: http://ads.example/, expect: { refused: denied } }
  - { as: a, get: http://$(lan)/, expect: { refused: forbidden_literal } }
catches: [grant-overrides-allow-list]
---
name: One client cannot use another's grant, not even on the same connection
covers: [CAP-1]
policy: { grants: required }
steps:
  - grant: { name: a, origins: [http://a.example] }
  - grant: { name: b, origins: [http://b.example] }
  - { connection: shared, as: a, get: http://a.example/, expect: served }
  - connection: shared
    get: http://a.example/
    expect: { refused: grant_required, status: 407, client_saw: { Proxy-Authenticate: Basic realm="egress-gateway" } }
  - { connection: shared, as: b, get: http://a.example/, expect: { refused: origin_not_granted } }
  - { connection: shared, as: { id: a, secret: b }, get: http://a.example/, expect: { refused: grant_unknown } }
catches: [grant-secret-unchecked, missing-grant-is-anonymous]
---
name: A wrong login is refused even where a grant is optional
covers: [CAP-1]
policy: { grants: optional }
steps:
  - get: http://site.example/
    headers: { Proxy-Authorization: Basic bm86b25l }
    expect: { refused: grant_unknown }
  - { get: http://site.example/, expect: served }
catches: [unknown-grant-is-anonymous]
---
name: A site connection serves only the grant that opened it
covers: [DST-10]
policy: { grants: required }
steps:
  - grant: { name: a, origins: [http://site.example] }
  - grant: { name: b, origins: [http://site.example] }
  - { connection: shared, as: a, get: http://site.example/, expect: { outcome: served, sockets: 1 } }
  - { connection: shared, as: a, get: http://site.example/, expect: served }
  - { connection: shared, as: b, get: http://site.example/, expect: { outcome: served, sockets: 1 } }
catches: [pool-shared-between-grants]
