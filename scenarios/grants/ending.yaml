name: A grant serves until its last moment, and not after
covers: [CAP-1, CAP-2]
policy: { grants: required }
each:
  - { terms: { name: a, origins: [http://site.example] }, almost: 899700ms }
  - { terms: { name: a, origins: [http://site.example], ttl: 30s }, almost: 29700ms }
steps:
  - grant: $(terms)
  - wait: $(almost)
  - { as: a, get: http://site.example/, expect: served }
  - wait: 200ms
  - { as: a, get: http://site.example/, expect: { refused: grant_expired, lookups: 0 } }
catches: [grant-never-expires]
---
name: Revocation cuts the grant's busy connections at once, and spares another grant's
source: https://github.com/rhobuild/runpool/pull/44
covers: [CAP-2]
policy: { grants: required }
each:
  scheme: [http, https]
steps:
  - grant: { name: a, origins: [$(scheme)://site.example] }
  - grant: { name: b, origins: [$(scheme)://site.example] }
  - together:
      - as: a
        request: &drip { method: POST, url: $(scheme)://site.example/, body: x, repeat: 20, every: 1s }
        expect: { outcome: cut, audit: [{ grant: a }, { outcome: grant_revoked }] }
      - { as: b, request: *drip, expect: served }
      - [wait: 10500ms, revoke: a]
  - { as: a, get: $(scheme)://site.example/, expect: { refused: grant_revoked } }
catches: [revocation-only-forgets, cut-upload-closed-gently]
---
name: Expiry cuts a download at once
source: https://github.com/rhobuild/runpool/pull/44
covers: [CAP-2]
policy: { grants: required }
each:
  scheme: [http, https]
sites:
  site.example: { /: { body: x, repeat: 10, every: 7s } }
steps:
  - grant: { name: a, origins: [$(scheme)://site.example], ttl: 30s }
  - as: a
    get: $(scheme)://site.example/
    expect: { outcome: cut, elapsed: { at_least: 29900ms, at_most: 30s } }
catches: [expiry-noticed-late]
---
name: Revocation closes the grant's idle connections too
covers: [CAP-2]
policy: { grants: required }
steps:
  - grant: { name: a, origins: [http://site.example, https://site.example] }
  - { connection: plain, as: a, get: http://site.example/, expect: served }
  - { connection: tunnel, as: a, get: https://site.example/, expect: served }
  - revoke: a
    expect: { audit: [{ event: revoke, grant: a }, { event: end, outcome: grant_revoked }] }
  - wait: 10s
catches: [revocation-wakes-nobody, idle-connection-outlives-grant]
---
name: A request whose grant is revoked during its lookup is never dialled
covers: [CAP-2]
policy: { grants: required }
dns:
  slow.example: { first: timeout, then: public }
steps:
  - grant: { name: a, origins: [https://slow.example] }
  - together:
      - { as: a, open: slow.example:443, expect: { refused: grant_revoked } }
      - [wait: 1s, revoke: a]
---
name: Grants do not outlive the gateway
covers: [CAP-2]
policy: &required { grants: required }
steps:
  - grant: { name: a, origins: [http://site.example] }
  - restart: *required
  - { as: a, get: http://site.example/, expect: { refused: grant_unknown } }
---
name: Once grants are switched off, a login for one that has ended means nothing
covers: [CAP-2, CAP-5]
policy: { grants: optional }
steps:
  - grant: { name: old, origins: http://a.example, ttl: 30s }
  - reload: {}
  - wait: 1m
  - { as: old, get: http://a.example/, expect: served }
---
name: A transfer that began with grants off is anonymous, whatever it presented
covers: [CAP-2, CAP-5]
policy: { grants: optional }
sites:
  b.example:
    /: { body: x, repeat: 5, every: 1s }
steps:
  - grant: { name: old, origins: http://a.example }
  - reload: {}
  - together:
      - { as: old, get: http://b.example/, expect: served }
      - [wait: 2500ms, reload: { grants: optional }]
---
name: A grant that ends during a slow lookup ends the request at once, and nothing is allowed
covers: [CAP-2, AUD-1]
policy: { grants: required }
dns:
  slow.example: { a: public, aaaa: timeout }
steps:
  - grant: { name: a, origins: http://slow.example }
  - together:
      - as: a
        get: http://slow.example/
        expect: { refused: grant_revoked, elapsed: { at_most: 3s }, audit: [{ verdict: refuse }] }
      - [wait: 2s, revoke: a]
catches: [lookup-outlives-grant]
---
name: A grant's spare connection closes with it, while the client's next request is being decided
covers: [CAP-2]
policy: { grants: required }
dns:
  slow.example: { a: public2, aaaa: timeout }
steps:
  - grant: { name: a, origins: http://a.example }
  - grant: { name: b, origins: http://slow.example }
  - { as: a, get: http://a.example/, connection: c, expect: served }
  - together:
      - { as: b, get: http://slow.example/, connection: c, expect: served }
      - [wait: 2s, revoke: a]
catches: [spare-socket-outlives-grant]
---
name: A grant that ends while an upstream proxy is still dialling sends nothing on
covers: [CAP-2, RTE-1]
policy: { grants: required }
upstream: working
silent: public2
dns:
  slow.example: public2
steps:
  - grant: { name: a, origins: http://slow.example }
  - together:
      - { as: a, get: http://slow.example/, expect: { status: 403, site_got: [] } }
      - [wait: 2s, revoke: a]
catches: [dial-ignores-revocation]
---
name: A grant that expires while an upstream proxy is silent ends the request that waits
covers: [CAP-2]
upstream: working
silent: upstream
policy: { grants: required }
control: false
steps:
  - grant: { name: task, origins: [http://a.example], ttl: 30s }
  - { get: http://a.example/, as: task, expect: failed }
  - wait: 5s
  - { get: http://a.example/, as: task, expect: { refused: grant_expired } }
---
name: Revocation ends an idle tunnel at once, and leaves another grant's alone
covers: [CAP-2]
each:
  other: [https://site.example, https://other.example]
policy: { grants: required }
steps:
  - grant: { name: a, origins: https://site.example }
  - grant: { name: b, origins: $(other) }
  - { connection: ended, as: a, get: https://site.example/, expect: served }
  - { connection: kept, as: b, get: $(other)/, expect: served }
  - revoke: a
    expect: { audit: [{ event: revoke, grant: a }, { event: end, outcome: grant_revoked }] }
  - { connection: kept, as: b, get: $(other)/, expect: { outcome: served, sockets: 0 } }
catches: [revocation-wakes-nobody]
