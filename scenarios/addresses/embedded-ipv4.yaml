name: An IPv4 address wrapped in IPv6 is refused
source: https://github.com/qhkm/zeptoclaw/pull/105
covers: [DST-4]
each:
  address:
    - "::ffff:7f00:1" # mapped
    - "::10.0.0.1" # compatible
    - "64:ff9b::a00:1" # NAT64
    - "64:ff9b:1::a00:1" # local NAT64
    - "2002:a00:1::" # 6to4
    - "2001:0:4136:e378:8000:63bf:f5ff:fffe" # Teredo
dns:
  wrapped.example: $(address)
  native.example: public6
steps:
  - get: http://[$(address)]/
    expect: { refused: forbidden_literal }
  - get: http://wrapped.example/
    expect: { refused: private_destination }
  - get: http://native.example/
    expect: { outcome: served, reached: [public6] }
catches: [ipv6-blocklist-only]
---
name: A wrapped address is refused in a URL even when the address inside is public
covers: [DST-4]
level: strict
policy: { nat64: true }
each:
  address: ["::ffff:5db8:d822", "64:ff9b::5db8:d822", "2002:5db8:d822::"]
steps:
  - get: http://[$(address)]/
    expect: { refused: forbidden_literal }
---
name: A wrapping that no special-purpose registry lists is refused too
covers: [DST-4]
level: strict
each:
  address:
    - "::ffff:0:a00:1" # SIIT
    - "2606:2800::5efe:a00:1" # ISATAP
    - "2606:2800::200:5efe:a00:1"
dns:
  wrapped.example: $(address)
steps:
  - get: http://[$(address)]/
    expect: { refused: forbidden_literal }
  - get: http://wrapped.example/
    expect: { refused: private_destination }
  - get: http://$(public6)/
    expect: { outcome: served, reached: [public6] }
catches: [isatap-forgotten]
