name: A grant may move 64 MiB, heads included, and not a byte more
about: The request's head is 42 bytes and the response's 45, which leaves 67,108,777 for the body.
covers: [CAP-4]
level: strict
policy: { grants: required }
each:
  - { size: 67108777, outcome: served }
  - { size: 67108778, outcome: cut }
sites:
  files.example: { /big: { size: $(size) } }
steps:
  - grant: { name: a, origins: [http://files.example] }
  - { as: a, get: http://files.example/big, expect: $(outcome) }
---
name: A transfer past the budget is cut, recorded as cut, and ends the grant
source: https://github.com/Infisical/agent-vault/pull/227
covers: [CAP-4]
policy:
  grants: required
  limits: { grant_bytes: 1MiB }
each:
  scheme: [http, https]
  path: [sized, chunked]
sites:
  files.example:
    /small: { size: 900KiB }
    /sized: { size: 2MiB }
    /chunked: { size: 64KiB, repeat: 32 }
steps:
  - grant: { name: a, origins: [$(scheme)://files.example] }
  - { as: a, get: $(scheme)://files.example/small, expect: served }
  - as: a
    get: $(scheme)://files.example/$(path)
    expect: { outcome: cut, audit: [{ verdict: allow }, { outcome: budget_spent }] }
  - { as: a, get: $(scheme)://files.example/small, expect: { refused: budget_spent } }
catches: [downloads-not-charged, cut-logged-as-done]
---
name: Uploads count, and the budget is shared by all of a grant's connections
covers: [CAP-4]
policy:
  grants: required
  limits: { grant_bytes: 100KiB }
each:
  scheme: [http, https]
sites:
  files.example:
    /: {}
    /waiting: { body: x, stall: true }
steps:
  - grant: { name: a, origins: [$(scheme)://files.example] }
  - together:
      - { as: a, get: $(scheme)://files.example/waiting, expect: { outcome: cut, elapsed: { at_most: 1s } } }
      - - { as: a, request: &upload { method: PUT, url: $(scheme)://files.example/, size: 60KiB }, expect: served }
        - { as: a, request: *upload, expect: cut }
catches: [uploads-not-charged, budget-per-connection]
---
name: An endless response is cut at the budget, and without a grant there is no budget
covers: [CAP-4]
policy:
  grants: optional
  limits: { grant_bytes: 100KiB }
sites:
  files.example:
    /flood: { size: 10KiB, repeat: 100000 }
    /large: { size: 1MiB }
steps:
  - grant: { name: a, origins: [http://files.example] }
  - { as: a, get: http://files.example/flood, expect: { outcome: cut, elapsed: { at_most: 1s } } }
  - { get: http://files.example/large, expect: served }
