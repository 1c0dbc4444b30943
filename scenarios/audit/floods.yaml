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
