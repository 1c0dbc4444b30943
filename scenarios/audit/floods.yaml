name: A flood of refusals is counted in a gap line, and hides no other line
covers: [CAP-6, AUD-1]
level: strict
steps:
  - { clients: 1000, get: http://$(lan)/, expect: { refused: forbidden_literal, audit: [{ verdict: refuse }] } }
  - { clients: 20, get: http://$(lan)/, expect: { refused: forbidden_literal } }
  - { get: http://me@site.example/, expect: { refused: userinfo, audit: [{ reason: userinfo }] } }
  - { get: http://site.example/, expect: { outcome: served, audit: [{ verdict: allow }, { outcome: done }] } }
  - wait: 2s
  - { get: http://$(lan)/, expect: { refused: forbidden_literal, audit: [{ verdict: refuse }] } }
catches: [refusal-lines-unlimited, left-out-refusals-uncounted, refusals-left-out-early]
---
name: A pause restores one burst of lines and no more, and a flood uses up no other client's
covers: [CAP-6, AUD-1]
catches: [refusal-allowance-accrues-without-cap]
level: strict
policy: { grants: optional }
steps:
  - grant: { name: a, origins: http://$(lan) }
  - { raw: &refused ["HEAD http://$(lan)/ HTTP/1.1", "Host: a", "", ""], expect: refused }
  - wait: 5m
  - { raw: *refused, repeat: 1010, expect: refused }
  - { raw: *refused, repeat: 5, from: 10.0.0.5, expect: refused }
  - { raw: *refused, repeat: 5, as: a, expect: refused }
  - wait: 2s
  - { raw: *refused, repeat: 40, expect: refused }
  - machine: { log: full }
  - { raw: *refused, repeat: 5, expect: refused }
  - wait: 3s
  - machine: { log: working }
  - wait: 2s
  - { raw: *refused, repeat: 80, expect: refused }
  - stop: gateway
---
name: While 64 allowances are in use, further clients share one
covers: [CAP-6]
catches: [full-allowance-table-starts-over]
level: strict
steps:
  - { raw: &refused ["HEAD http://$(lan)/ HTTP/1.1", "Host: a", "", ""], repeat: 3, clients: 64, from: 10.1.0.1, expect: refused }
  - { raw: *refused, repeat: 505, clients: 2, from: 10.2.0.1, expect: refused }
