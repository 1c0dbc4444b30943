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
