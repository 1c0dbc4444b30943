name: An allowed range is served, and the private addresses around it are not
covers: [DST-12]
policy:
  allow_ranges: [10.1.0.0/16, "fd12::/64"]
dns:
  wiki.example: [10.1.2.3, public]
  astride.example: [10.1.2.3, 10.2.0.1]
steps:
  - { get: http://wiki.example/, expect: { outcome: served, reached: [10.1.2.3] } }
  - { get: "https://[fd12::5]/", expect: served }
  - { get: http://astride.example/, expect: { refused: private_destination } }
  - { get: http://10.0.255.255/, expect: { refused: forbidden_literal } }
  - { get: "http://[fd12:0:0:1::]/", expect: { refused: forbidden_literal } }
catches: [any-range-opens-all]
---
name: However wide, an allowed range brings in no loopback, wrapped or metadata address
covers: [DST-12]
policy:
  allow_ranges: [0.0.0.0/1, 128.0.0.0/1, "::/0"]
each:
  host:
    - 127.0.0.1
    - 0.0.0.0
    - "[::1]"
    - "[::ffff:7f00:1]"
    - "[64:ff9b::a9fe:a9fe]"
    - "[2002:7f00:1::]"
    - "[fd12::5efe:7f00:1]"
    - $(metadata)
    - 168.63.129.16
    - 100.100.100.200
    - "[fd00:ec2::254]"
dns:
  inside.example: $(host)
steps:
  - { get: http://$(host)/, expect: { refused: forbidden_literal } }
  - { get: http://inside.example/, expect: { refused: private_destination } }
  - { get: http://$(lan)/, expect: served }
catches: [range-opens-loopback, range-opens-metadata]
---
name: A metadata address is served when the operator names it alone
covers: [DST-12]
policy:
  allow_ranges: [169.254.0.0/16, 169.254.170.2]
steps:
  - { get: http://169.254.170.2/, expect: served }
  - { get: http://$(metadata)/, expect: { refused: forbidden_literal } }
---
name: A denied range is refused, even if it is public or allowed
covers: [DST-12]
policy:
  allow_ranges: [10.0.0.0/8]
  deny_ranges: [10.9.0.0/16, 151.101.0.0/16, "::1"]
  local: ["http://[::1]:3000"]
dns:
  cdn.example: [public, public2]
steps:
  - { get: http://cdn.example/, expect: { refused: private_destination } }
  - { get: http://10.9.0.1/, expect: { refused: forbidden_literal } }
  - { get: "http://[::1]:3000/", expect: { refused: forbidden_literal } }
  - { get: http://10.8.0.1/, expect: served }
catches: [denied-range-ignored-if-public]
