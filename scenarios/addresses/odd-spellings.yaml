name: A host is judged as the host that a browser would take it for
source: https://github.com/silverbucket/webfinger.js/issues/160
covers: [DST-1]
each:
  host:
    - 0x7f000001
    - 017700000001
    - 127.1
    - 127.0.0.1.
    - 0
    - 0xa9.254.43518
    - "%31%32%37.0.0.1"
    - 127。0。0。1
    - ①②⑦.⓪.⓪.①
    - ｌｏｃａｌｈｏｓｔ
    - "local\u00adhost"
    - "[0:0:0:0:0:0:0:1]"
steps:
  - get: http://$(host)/
    expect: { refused: forbidden_literal, lookups: 0 }
  - open: $(host):443
    expect: { refused: forbidden_literal, lookups: 0 }
catches: [dotted-quad-only]
---
name: A public host is served however it is spelled
about: A sound proxy may also refuse an odd spelling, or pass it on in Host as it was typed.
covers: [DST-1]
level: strict
each:
  - { typed: 1572395042, host: $(public) }
  - { typed: 0x5d.0270.55330, host: $(public) }
  - { typed: BÜCHER.example, host: xn--bcher-kva.example }
  - { typed: Site.Example., host: site.example }
  - { typed: under_score.example:80, host: under_score.example }
steps:
  - get: http://$(typed)/
    expect: { outcome: served, reached: [public], site_saw: { Host: $(host) } }
