name: A call that is refused before any decision has its line
covers: [AUD-1]
profiles:
  work: { cookies: https://mail.example }
each:
  - { call: { fetch: "ftp://mail.example/" }, reason: scheme, origin: absent }
  - { call: { navigate: "https://me@mail.example/" }, reason: userinfo, origin: absent }
  - { call: { fetch: { url: https://shop.example/, signed_in: true } }, reason: not_signed_in, origin: https://shop.example }
  - { call: { fetch: { url: https://mail.example/, credential: api } }, reason: credential_not_allowed, origin: https://mail.example }
  - { call: { sign_in: https://shop.example }, reason: not_signed_in, origin: https://shop.example }
  - { call: { file: notes }, reason: not_attached, origin: absent }
  - { call: approvals, reason: no_such_tool, origin: absent }
steps:
  - start: { run: job, profile: work, agent: true }
  - agent: $(call)
    expect:
      outcome: $(reason)
      audit: [{ event: tool, verdict: refuse, reason: $(reason), origin: $(origin) }]
  - agent: { fetch: https://mail.example/ }
catches: [early-refusal-unlogged]
---
name: The line of such a refusal holds no marked value
covers: [AUD-1, AUD-2]
runs: {}
canaries:
  card: { marked: true, may_reach: https://shop.example }
steps:
  - start: { run: job, agent: { sites: https://shop.example, browser: false } }
  - agent: { fetch: { url: https://$(card).example/, signed_in: true } }
    expect: { outcome: not_signed_in, audit: [{ event: tool, reason: not_signed_in, origin: absent }] }
  - agent: { fetch: https://shop.example/ }
catches: [unscreened-origin-logged]
---
name: A page's request whose body the browser does not show is refused, and has its line
covers: [AUD-1, DAT-5]
runs: {}
sites:
  shop.example:
    /: { html: <p>tea</p>, script: { upload: { url: /photos, after: 10s } } }
    /photos: { body: stored }
steps:
  - start: { run: job, agent: { sites: https://shop.example } }
  - agent: { navigate: https://shop.example/ }
  - wait: 5s
  - wait: 10s
    expect:
      audit: [{ event: tool, tool: page, method: POST, origin: https://shop.example, reason: unreadable_body }]
  - { agent: read, expect: { answer_has: tea } }
catches: [page-refusal-unlogged]
