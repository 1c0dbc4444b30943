name: Clients that ask for one cold name at once share one lookup
about: A second lookup would get the private address.
covers: [DST-10]
level: strict
dns:
  cold.example: { first: public, then: lan, ttl: 60 }
steps:
  - { clients: 50, get: http://cold.example/, expect: served }
catches: [lookups-not-shared]
---
name: A request does not join a lookup whose first answer has run out
about: The lookup is still waiting for the other family.
covers: [DST-10]
level: strict
dns:
  moving.example: { a: { first: public, then: lan, ttl: 2 }, aaaa: timeout }
steps:
  - together:
      - { get: http://moving.example/, expect: served }
      - [wait: 1s, { get: http://moving.example/, expect: served }]
      - [wait: 3s, { get: http://moving.example/, expect: { refused: private_destination } }]
catches: [shared-answer-outlives-ttl]
---
name: Those who still wait take a shared lookup over, and it ends with the last of them
covers: [DST-10, CAP-2]
level: strict
policy: { grants: required }
dns:
  slow.example: { first: timeout, then: public }
  dead.example: timeout
steps:
  - grant: { name: a, origins: http://slow.example }
  - grant: { name: b, origins: [http://slow.example, http://dead.example] }
  - together:
      - { as: a, get: http://slow.example/, expect: { refused: grant_revoked } }
      - [wait: 1s, { as: b, get: http://slow.example/, expect: served }]
      - [wait: 2s, revoke: a]
  - together:
      - { as: b, get: http://dead.example/, expect: { refused: grant_revoked } }
      - [wait: 1s, revoke: b]
  - { wait: 20s, expect: { lookups: 0 } }
catches: [lookup-outlives-requests]
---
name: A lookup in progress is not shared with another route
about: A reload makes a new route.
covers: [DST-10]
level: strict
dns:
  moving.example: { a: { first: public, then: lan, ttl: 60 }, aaaa: timeout }
steps:
  - together:
      - { get: http://moving.example/, expect: served }
      - [wait: 1s, reload: {}, { get: http://moving.example/, expect: { refused: private_destination } }]
catches: [lookups-shared-by-routes]
