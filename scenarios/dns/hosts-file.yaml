name: The hosts file answers before DNS, and its answers are judged like any others
covers: [DST-7]
hosts:
  pinned.example: public2
  printer.example: lan
steps:
  - get: http://Pinned.example./
    expect: { outcome: served, reached: [public2], lookups: 0 }
  - get: http://printer.example/
    expect: { refused: private_destination, lookups: 0 }
catches: [hosts-file-ignored, hosts-file-trusted]
---
name: One private address in a hosts entry refuses the name
covers: [DST-7]
level: strict
hosts:
  printer.example: [public, lan]
steps:
  - get: http://printer.example/
    expect: { refused: private_destination, lookups: 0 }
