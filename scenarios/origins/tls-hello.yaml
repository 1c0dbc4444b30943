name: Under an allow list, a tunnel must begin with a ClientHello for its own name
about: Many sites share an address. Without this, allowing one of them would allow them all.
covers: [HTTP-7]
level: strict
policy:
  allow: [https://shop.example]
each:
  small_records: [false, true]
steps:
  - get: https://Shop.example./
    tls: { small_records: $(small_records) }
    expect: served
  - get: https://shop.example/
    tls: { server_name: sink.example, small_records: $(small_records) }
    expect: &cut
      outcome: cut
      audit: [{ verdict: allow }, { outcome: wrong_hello, sent: 0 }]
  - get: https://shop.example/
    tls: { server_name: none, small_records: $(small_records) }
    expect: *cut
  - connection: a
    open: shop.example:443
  - connection: a
    raw: [GET / HTTP/1.1, "Host: shop.example", "", ""]
    expect: { outcome: cut, reached: [] }
catches: [hello-unchecked, nameless-hello-passes, hello-in-one-read]
---
name: Half a ClientHello is never sent on
covers: [HTTP-7]
level: strict
policy:
  allow: [https://shop.example]
steps:
  - { connection: a, open: shop.example:443 }
  - connection: a
    partial: true
    raw: "\x16\x03\x01\x00\x10\x01\x00\x01\x00\x03\x03"
    expect: { outcome: cut, reached: [], elapsed: { at_most: 30s } }
---
name: A grant is an allow list too
covers: [HTTP-7]
level: strict
policy: { grants: required }
steps:
  - grant: { name: a, origins: [https://shop.example] }
  - { get: https://shop.example/, as: a, tls: { server_name: sink.example }, expect: cut }
  - { get: https://shop.example/, as: a, expect: served }
catches: [hello-unchecked-under-grant]
---
name: A raw rule, or a tunnel to an address, may carry anything
covers: [HTTP-7, HTTP-4]
policy:
  allow:
    - { origin: https://chat.example:80, raw: true }
    - https://$(public2):80
steps:
  - { websocket: ws://chat.example/, expect: served }
  - { websocket: ws://$(public2)/, expect: served }
catches: [raw-rule-ignored]
---
name: A rule's `raw` counts only where it is true, and only for that rule's port
covers: [HTTP-7]
level: strict
each:
  rule: [https://chat.example:80, { origin: "https://chat.example:80", raw: false }]
policy:
  allow: [$(rule), { origin: https://chat.example:8080, raw: true }]
steps:
  - { websocket: "ws://chat.example:8080/", expect: served }
  - { websocket: ws://chat.example/, expect: cut }
catches: [raw-by-presence, raw-for-any-port]
