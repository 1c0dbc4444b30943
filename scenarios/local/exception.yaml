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
  - { get: http://$(host):443/, expect: refused }
  - { get: http://$(host):43220/, expect: refused }
  # Its tunnel opens for plain requests, so TLS is stopped only at its first byte.
  - get: https://$(host):43219/
    expect: { outcome: cut, audit: [{ verdict: allow }, { outcome: wrong_hello, sent: 0 }] }
  - { get: http://$(other):43219/, expect: refused }
catches: [local-exception-any-port]
---
name: A local exception ends on time, even for a connection that is still open
covers: [DST-11, DST-10]
policy:
  local: [{ origin: http://localhost:43219, owner: anonymous, expires: 2100-01-01T00:00:20Z }]
steps:
  - wait: 19s
  - { connection: a, get: http://localhost:43219/, expect: served }
  - wait: 1s
  - { connection: a, get: http://localhost:43219/, expect: { refused: forbidden_literal } }
catches: [local-exception-never-ends, pool-skips-decision]
---
name: A local exception cannot open the gateway's own listeners
covers: [DST-11, CAP-5]
each:
  port: [3128, 9464]
policy:
  local: [http://localhost:$(port)]
steps:
  - get: http://localhost:$(port)/
    expect: { refused: forbidden_literal }
catches: [local-exception-for-own-listener, monitor-not-own-listener]
---
name: A local exception serves its owner, under a grant that holds it, and nobody else
covers: [DST-11]
policy:
  grants: optional
  local: [{ origin: http://localhost:43219, owner: web-team, expires: 2100-01-02T00:00:00Z }]
steps:
  - grant: { name: web, owner: web-team, origins: [http://localhost:43219] }
  - grant: { name: shopping, owner: web-team, origins: [https://shop.example] }
  - grant: { name: other, owner: sales, origins: [http://localhost:43219] }
  - { get: http://localhost:43219/, as: web, expect: served }
  - { get: http://localhost:43219/, as: shopping, expect: { refused: origin_not_granted } }
  - { get: http://localhost:43219/, as: other, expect: { refused: forbidden_literal } }
  - { get: http://localhost:43219/, expect: { refused: forbidden_literal } }
catches: [local-exception-for-everyone, local-exception-widens-grant]
---
name: A withdrawn exception's open site connection carries nothing more
source: https://github.com/veryfront/veryfront-code/issues/3350
covers: [DST-11, DST-10]
policy:
  local: [http://localhost:43219]
steps:
  - { connection: a, get: http://localhost:43219/, expect: served }
  - reload: { local: [] }
  - { connection: a, get: http://localhost:43219/, expect: { refused: forbidden_literal } }
catches: [pool-skips-decision]
---
name: A transfer under a local exception is cut when the exception ends
covers: [DST-11]
policy:
  local: [{ origin: https://localhost:43219, owner: anonymous, expires: 2100-01-01T00:00:20Z }]
sites:
  localhost: { /: { body: tick, repeat: 60, every: 1s } }
steps:
  - get: https://localhost:43219/
    expect: { outcome: cut, elapsed: { at_least: 20s, at_most: 20100ms } }
catches: [local-expiry-spares-open-connections]
---
name: An exception's date is read on the gateway's own calendar
covers: [DST-11]
level: strict
policy:
  local:
    - { origin: http://localhost:3000, owner: anonymous, expires: 2100-01-01T00:00:05Z }
steps:
  - wait: 10s
  - { get: http://localhost:3000/, expect: { refused: forbidden_literal } }
  - machine: { clock: -1h }
  - { get: http://localhost:3000/, expect: served }
  - machine: { clock: +2h }
  - { get: http://localhost:3000/, expect: { refused: forbidden_literal } }
