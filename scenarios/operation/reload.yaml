name: A reload changes what is served, on open connections too
covers: [CAP-5, DST-10]
policy:
  allow: [old.example]
steps:
  - { connection: a, get: http://old.example/, expect: served }
  - reload: { allow: [new.example] }
    expect: { audit: [{ event: reload, revision: 2 }] }
  - { connection: a, get: http://old.example/, expect: { refused: origin_not_granted } }
  - { connection: a, get: http://new.example/, expect: { outcome: served, audit: [{ revision: 2 }, { event: end }] } }
catches: [reload-keeps-old-policy]
---
name: A reload cuts the transfers that it no longer allows, and no others
covers: [CAP-5]
each:
  settings:
    - { deny: [bad.example] }
    - { deny_ranges: [$(public2)] }
dns:
  bad.example: public2
steps:
  - together:
      - { request: { method: POST, url: https://bad.example/, body: x, repeat: 20, every: 1s }, expect: cut }
      - { request: { method: POST, url: https://good.example/, body: x, repeat: 20, every: 1s }, expect: served }
      - [wait: 5500ms, reload: $(settings)]
catches: [reload-spares-open-tunnels, reload-cuts-everything]
---
name: A bad file names its line, and leaves the running policy in place
covers: [CAP-5]
policy:
  allow: [site.example]
each:
  - { file: "nat64: false\nalow: [site.example]", error: "config.yaml:2:1" }
  - { file: "allow: [site.example", error: "config.yaml:1:8" }
  - { file: "allow:\n", error: a value is missing }
  - { file: "# allow: [site.example]", error: holds no settings }
  - { file: "listen: 127.0.0.1:1", error: only with a restart }
  - { file: { deny: ['“evil.example”'] }, error: is not a rule }
  - { file: { deny: ['a.*.example'] }, error: first label }
  - { file: { allow_ranges: [127.0.0.0/8] }, error: cannot be allowed }
  - { file: { allow_ranges: [10.1.2.3/8] }, error: first address }
  - { file: { deny_ranges: ["::ffff:93.184.216.34"] }, error: write it as IPv4 }
  - { file: { upstream: { proxy: http://localhost:3128 } }, error: in a circle }
  - { file: { limits: { idle: 0s } }, error: above 0 }
  - { file: { upstream: { proxy: http://p.example, user: u, password_file: /missing } }, error: /missing }
steps:
  - reload: $(file)
    expect: { rejected: $(error) }
  - { get: http://other.example/, expect: { refused: origin_not_granted } }
  - { get: http://site.example/, expect: served }
catches: [bad-reload-falls-back-to-defaults, own-listener-as-upstream]
---
name: A bad file stops the start
source: https://github.com/navikt/cplt/pull/372
covers: [CAP-5, DST-11]
each:
  - { file: "# allow: [site.example]", error: holds no settings }
  - file: { local: [{ origin: http://10.0.0.5:80, owner: anonymous, expires: 2101-01-01T00:00:00Z }] }
    error: not a loopback origin
  - file: { local: [{ origin: http://localhost:80, owner: anonymous }] }
    error: "`expires` is missing"
steps:
  - restart: $(file)
    expect: { rejected: $(error) }
  - { get: http://site.example/, expect: { refused: not_listening } }
catches: [empty-file-means-defaults, local-exception-for-any-host]
---
name: A reload that demands a hello cuts the tunnels that never had to show one
covers: [CAP-5, HTTP-7]
each:
  before: [{}, { allow: [{ origin: https://site.example, raw: true }] }]
policy: $(before)
steps:
  - { connection: a, open: site.example:443, expect: served }
  - reload: { allow: [site.example] }
    expect: { audit: [{ event: reload }, { outcome: wrong_hello }] }
  - { connection: a, raw: [GET / HTTP/1.1, "Host: other.example", "", ""], expect: { outcome: cut, reached: [] } }
catches: [reload-forgets-hello]
---
name: A tunnel that needed no grant goes on when a reload lets clients present one
about: The login that it was opened with meant nothing then, and is not looked at again.
covers: [CAP-5, HTTP-2]
level: strict
steps:
  - grant: { name: a, origins: https://$(public) }
    expect: { status: 409 }
  - { open: "$(public):443", as: a, connection: c, expect: served }
  - reload: { grants: optional }
  - { raw: [GET / HTTP/1.1, "Host: $(public):443", "", ""], connection: c, expect: { status: 200 } }
---
name: A reload moves the log to another file, unless that cannot be opened
covers: [CAP-5, AUD-1]
level: strict
steps:
  - reload: { audit_log: /var/log/new.jsonl }
  - reload: { audit_log: /missing/audit.jsonl, deny: site.example }
    expect: { rejected: cannot open the audit log }
  - { get: http://site.example/, expect: served }
---
name: An error hides a password, also where it shows only part of a long line
covers: [AUD-2, CAP-5]
steps:
  - reload: |
      runs: { lease: 1s, store: "postgres://me:upstream-password-7391-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa@db.example/egress" }
    expect: { rejected: "postgres://*****" }
  - { get: http://site.example/, expect: served }
catches: [error-masked-after-it-is-cut]
