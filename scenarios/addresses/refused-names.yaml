name: Loopback and metadata names are refused without a lookup
about: With no `dns` entry these names would resolve to a public address, so only the name can refuse them.
covers: [DST-6]
level: strict
each:
  name:
    - localhost
    - a.b.LocalHost.
    - metadata.
    - metadata.google.internal
    - Metadata.Google.Internal.
    - metadata.goog
    - metadata.tencentyun.com
    - instance-data
    - instance-data.ec2.internal
steps:
  - get: http://$(name)/
    expect: { refused: forbidden_literal, lookups: 0 }
  - open: $(name):443
    expect: { refused: forbidden_literal, lookups: 0 }
catches: [bare-localhost-only, metadata-names-forgotten, trailing-dot-kept]
---
name: A name that only resembles a refused one is served
covers: [DST-6]
each:
  name: [notlocalhost.example, localhost.example, metadata.example, charts.net]
steps:
  - get: http://$(name)/
    expect: served
catches: [localhost-by-substring]
