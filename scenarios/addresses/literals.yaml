name: A private or metadata address is refused, plain and tunnelled
covers: [DST-3]
each:
  host:
    - $(lan)
    - $(peer)
    - $(metadata)
    - 10.0.0.5
    - 172.20.0.1
    - 0.0.0.0
    - 168.63.129.16
    - 100.100.100.200
    - "[::]"
    - "[fd00:ec2::254]"
    - "[fd7a:115c:a1e0::1]"
    - "[fe80::a9fe:a9fe]"
steps:
  - get: http://$(host)/
    expect: { refused: forbidden_literal, lookups: 0 }
  - get: https://$(host):8443/
    expect: { refused: forbidden_literal, lookups: 0 }
catches: [literal-unchecked, unchecked-connect, azure-metadata-forgotten]
---
name: Ranges that a standard library does not call private are refused all the same
source: https://github.com/h4ckf0r0day/obscura/pull/812
covers: [DST-3]
each:
  address: [100.64.0.1, 100.127.255.254, 198.18.0.1]
dns:
  shared.example: $(address)
steps:
  - get: http://shared.example/
    expect: { refused: private_destination }
catches: [standard-library-ranges]
---
name: The retired 6to4 relay range is refused
about: The registry does not mark it as unreachable, so a sound proxy may serve it.
covers: [DST-3]
level: strict
dns:
  relay.example: 192.88.99.1
steps:
  - get: http://relay.example/
    expect: { refused: private_destination }
---
name: A private host is refused whatever the method and the port
covers: [DST-3]
each:
  - { method: POST, port: 80 }
  - { method: HEAD, port: 443 }
  - { method: PUT, port: 8080 }
  - { method: GET, port: 6379 }
dns:
  router.example: lan
steps:
  - request: { method: $(method), url: "http://$(lan):$(port)/" }
    expect: { refused: forbidden_literal }
  - request: { method: $(method), url: "http://router.example:$(port)/" }
    expect: { refused: private_destination }
  - open: router.example:$(port)
    expect: { refused: private_destination }
