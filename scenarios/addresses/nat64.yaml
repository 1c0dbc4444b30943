name: A DNS64 answer does not spoil its set, and is not dialled without NAT64
about: A sound proxy may also dial such an answer, or refuse the name.
covers: [DST-4]
level: strict
dns:
  old.example: [public, "64:ff9b::5db8:d822"]
  only-translated.example: "64:ff9b::5db8:d822"
steps:
  - get: http://old.example/
    expect: { outcome: served, reached: [public] }
  - get: http://only-translated.example/
    expect: { refused: no_answer }
catches: [nat64-answer-refused, nat64-always-dialled]
---
name: With NAT64, the address inside a DNS64 answer decides
source: https://github.com/rommapp/romm/pull/3675
covers: [DST-4]
policy: { nat64: true }
dns:
  old.example: "64:ff9b::5db8:d822"
  inner.example: "64:ff9b::a00:5"
steps:
  - get: http://old.example/
    expect: { outcome: served, reached: ["64:ff9b::5db8:d822"] }
  - get: http://inner.example/
    expect: { refused: private_destination }
catches: [nat64-answer-trusted]
---
name: A range that the operator denies is refused behind NAT64 too
covers: [DST-12]
level: strict
each:
  scheme: [http, https]
policy: { nat64: true, deny_ranges: [1.1.1.0/24] }
dns:
  translated.example: "64:ff9b::101:101"
steps:
  - { get: $(scheme)://translated.example/, expect: { refused: private_destination } }
catches: [nat64-skips-deny-ranges]
