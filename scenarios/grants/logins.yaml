name: A secret that is nearly right is no login
covers: [CAP-1]
each:
  flaw: [empty, shortened, lengthened]
policy: { grants: required }
steps:
  - grant: { name: a, origins: [http://shop.example] }
  - { get: http://shop.example/, as: { id: a, flaw: $(flaw) }, expect: { refused: grant_unknown } }
  - { get: http://shop.example/, as: a, expect: served }
---
name: Terms with a misspelt key are turned down, and not taken for the default
covers: [CAP-1]
policy: { grants: required }
steps:
  - control: POST /grants
    body: '{"origins": ["http://shop.example"], "ttl": 60}'
    expect: { status: 400 }
