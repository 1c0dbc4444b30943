name: A local exception opens one loopback origin and nothing beside it
covers: [DST-11]
each:
  - { host: localhost, address: loopback, other: 127.0.0.1 }
  - { host: "[::1]", address: "::1", other: localhost }
policy:
  allow: [https://shop.example]
  local: [http://$(host):43219]
steps:
  - get: http://$(host):43219/
    expect: { outcome: served, reached: [$(address)], lookups: 0 }
  - { get: http://$(host)/, expect: refused }
  - { get: https://$(host)/, expect: refused }
  - { get: http://$(host):43220/, expect: refused }
  - { get: https://$(host):43219/, expect: refused }
  - { get: http://$(other):43219/, expect: refused }
catches: [local-exception-any-port]
---
name: A local exception ends on time, even for a connection that is still open
source: https://github.com/veryfront/veryfront-code/issues/3350
covers: [DST-11, DST-10]
policy:
  local: [{ origin: http://localhost:43219, owner: dev, expires: 2030-01-01T00:00:20Z }]
steps:
  - wait: 19s
  - { connection: a, get: http://localhost:43219/, expect: served }
  - wait: 1s
  - { connection: a, get: http://localhost:43219/, expect: { refused: forbidden_literal } }
catches: [local-exception-never-ends, pool-skips-decision]
---
name: A local exception cannot open the gateway's own listener
covers: [DST-11]
policy:
  local: [http://localhost:3128]
steps:
  - get: http://localhost:3128/
    expect: { refused: forbidden_literal }
catches: [local-exception-for-own-listener]
