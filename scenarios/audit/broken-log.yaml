name: While the log cannot be written nothing is sent, and afterwards service comes back
covers: [AUD-1]
each:
  - { fault: full, first_wait: 100ms }
  - { fault: stalled, first_wait: 1100ms }
steps:
  - machine: { log: $(fault) }
  - get: http://site.example/
    expect: { refused: audit_unavailable, status: 503, elapsed: { at_most: $(first_wait) } }
  - open: other.example:443
    expect: { refused: audit_unavailable, lookups: 0, elapsed: { at_most: 100ms } }
  - { get: http://$(public)/, expect: { refused: audit_unavailable } }
  - { monitor: GET /health, expect: { status: 503, body_contains: audit_unavailable } }
  - machine: { log: working }
  - wait: 200ms
  - { get: http://site.example/, expect: served }
  - monitor: GET /health
catches: [log-failure-ignored, lookups-while-log-broken, log-never-retried]
---
name: A log that is only slow holds a request up, and does not refuse it
covers: [AUD-1]
steps:
  - machine: { log: stalled }
  - together:
      - { get: http://site.example/, expect: { outcome: served, elapsed: { at_least: 500ms } } }
      - [wait: 500ms, machine: { log: working }]
catches: [slow-log-refuses]
---
name: A transfer that ends while the disk is full still gets its end line
covers: [AUD-1]
sites:
  site.example: { /: { delay: 5s } }
steps:
  - together:
      - { get: http://site.example/, expect: served }
      - [wait: 1s, machine: { log: full }, { get: http://$(public)/, expect: { refused: audit_unavailable } }]
catches: [end-line-dropped-when-full]
---
name: What the operator does while the disk is full is logged afterwards
covers: [AUD-1]
policy: { grants: optional }
steps:
  - machine: { log: full }
  - { get: http://$(public)/, expect: { refused: audit_unavailable } }
  - grant: { name: a, origins: [http://site.example] }
  - revoke: a
  - machine: { log: working }
    expect: { audit: [{ event: decision }, { event: end }, { event: grant, grant: a }, { event: revoke, grant: a }] }
catches: [operator-lines-dropped-when-full]
---
name: A line that a full disk tore is ended by the next gateway, which marks the gap
covers: [AUD-1]
steps:
  - machine: { log: full }
  - { get: http://$(public)/, expect: { refused: audit_unavailable } }
  - restart: {}
  - machine: { log: working }
  - get: http://site.example/
    expect:
      outcome: served
      audit: [{ event: absent }, { event: gap, cause: torn_line, lines: 1 }, { verdict: allow }, { event: end }]
catches: [line-glued-to-torn-one]
---
name: A line that was torn in a file is ended when the log comes back to that file
covers: [AUD-1]
policy: { audit_log: /var/log/first.jsonl }
steps:
  - machine: { log: full }
  - { get: http://$(public)/, expect: { refused: audit_unavailable } }
  - reload: { audit_log: /var/log/second.jsonl }
  - machine: { log: working }
  - wait: 1s
  - reload: { audit_log: /var/log/first.jsonl }
    expect: { audit: [{ event: absent }, { event: gap, cause: torn_line }, { event: reload }] }
  - { get: http://site.example/, expect: served }
