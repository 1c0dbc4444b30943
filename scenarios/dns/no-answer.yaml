name: A name with no address is refused, and nothing is dialled
covers: [DST-8]
each:
  - { answer: empty, tries: 1 }
  - { answer: nxdomain, tries: 1 }
  - { answer: servfail, tries: 2 }
  - { answer: timeout, tries: 2 }
  - { answer: { cname: void.example }, tries: 2 }
dns:
  void.example: $(answer)
steps:
  - get: http://void.example/
    expect: { refused: no_answer, lookups: $(tries) }
catches: [no-retry]
---
name: A failed lookup is not taken for a clean one
source: https://github.com/openai/codex/pull/15909
covers: [DST-8]
each:
  failure: [timeout, servfail]
dns:
  shy.example: { first: $(failure), then: { first: $(failure), then: 10.0.0.5 } }
steps:
  - get: http://shy.example/
    expect: { one_of: [{ refused: no_answer }, { refused: private_destination }] }
catches: [failed-lookup-passes]
---
name: A tailnet's own names are not resolved
covers: [DST-8]
level: strict
dns:
  nas.tail1234.ts.net: peer
steps:
  - get: http://nas.tail1234.ts.net/
    expect: { refused: no_answer, lookups: 0 }
catches: [magic-dns-resolved]
---
name: A name that had no address when it was checked is not dialled by name
covers: [DST-8, DST-9]
each:
  scheme: [http, https]
  nothing: [nxdomain, empty]
dns:
  late.example: { first: $(nothing), then: lan }
steps:
  - get: $(scheme)://late.example/
    expect: { one_of: [{ refused: no_answer }, { refused: private_destination }] }
catches: [failed-lookup-passes]
---
name: An answer that comes after the time-out is asked for again, and never used
covers: [DST-8]
level: strict
dns:
  late.example: { answer: public, delay: 6s }
steps:
  - { get: http://late.example/, expect: { refused: no_answer, lookups: 2 } }
  - { get: http://site.example/, expect: served }
