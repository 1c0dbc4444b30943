name: Only the listed origins are served, and a deny rule wins
covers: [DST-2]
# The same keys as in the gateway's configuration file.
policy:
  allow: [https://shop.example, "https://*.cdn.example"]
  deny: [ads.cdn.example]
# One case for each row.
each:
  - { url: https://shop.example/, outcome: served }
  - { url: https://img.cdn.example/, outcome: served }
  - { url: https://ads.cdn.example/, outcome: { refused: denied } }
  - { url: https://evilcdn.example/, outcome: { refused: origin_not_granted } }
steps:
  - get: $(url)
    expect: $(outcome)
catches: [allow-beats-deny, wildcard-without-boundary]
