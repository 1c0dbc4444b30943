name: A wildcard admits the names below it, on a label boundary, and not the bare name
covers: [DST-2]
policy:
  allow: ["https://*.shop.example"]
each:
  - { url: https://www.shop.example/, outcome: served }
  - { url: https://a.b.SHOP.example./, outcome: served }
  - { url: https://shop.example/, outcome: { refused: origin_not_granted } }
  - { url: https://evilshop.example/, outcome: { refused: origin_not_granted } }
  - { url: https://www.shop.example.evil.example/, outcome: { refused: origin_not_granted } }
  - { url: http://www.shop.example/, outcome: { refused: origin_not_granted } }
steps:
  - get: $(url)
    expect: $(outcome)
catches: [wildcard-without-boundary]
---
name: An allow rule with no scheme admits both schemes, on their usual ports or the one it names
covers: [DST-2]
policy:
  allow: [shop.example, api.example:8443]
steps:
  - { get: http://shop.example/, expect: served }
  - { get: https://shop.example/, expect: served }
  - { get: https://api.example:8443/, expect: served }
  - { open: shop.example:22, expect: { refused: origin_not_granted } }
  - { get: https://api.example/, expect: { refused: origin_not_granted } }
