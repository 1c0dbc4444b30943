name: A redirect changes a method only where a browser's would, and each write is approved
covers: [DAT-2, DAT-9]
each:
  - { method: DELETE, status: 301, then: DELETE /new tea, asked: [message, message] }
  - { method: PUT, status: 302, then: PUT /new tea, asked: [message, message] }
  - { method: POST, status: 308, then: POST /new tea, asked: [message, message] }
  - { method: POST, status: 302, then: GET /new, asked: [message] }
  - { method: PUT, status: 303, then: GET /new, asked: [message] }
sites:
  api.example:
    /old: { status: $(status), redirect: /new }
    /new: {}
runs: {}
steps:
  - start: { run: job, agent: { sites: https://api.example, browser: false } }
  - approver: yes
  - agent: { fetch: { url: https://api.example/old, method: $(method), body: tea } }
    expect: { site_got: [$(method) /old tea, $(then)], asked: $(asked) }
catches: [moved-write-becomes-a-get, redirected-write-is-a-visit]
---
name: A body that follows a redirect keeps its type, and no other field leaves its origin
covers: [DAT-9]
sites:
  api.example:
    /old: { status: 301, redirect: https://new.example/ }
  new.example:
    /: { echo: true }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://api.example, browser: false } }
  - approver: yes
  - agent: { fetch: { url: https://api.example/old, method: PUT, body: tea, headers: { Content-Type: text/csv, X-Note: private } } }
    expect: { approver_saw: { url: https://new.example/, body: tea }, answer_has: "content-type: text/csv", answer_lacks: private }
catches: [redirected-body-loses-its-type]
---
name: A cookie that a redirect sets goes with the rest of that fetch, and no further
covers: [DAT-9, ZON-1]
sites:
  blog.example:
    /: { headers: { Set-Cookie: seen=1 }, redirect: /article }
    /article: { echo: true }
    /home: { headers: { Set-Cookie: "seen=1; Domain=blog.example" }, redirect: https://www.blog.example/ }
    /away: { headers: { Set-Cookie: "seen=1; Domain=news.example" }, redirect: https://news.example/ }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://blog.example, browser: false } }
  - approver: yes
  - { agent: { fetch: https://blog.example/ }, expect: { answer_has: "cookie: seen=1" } }
  - { agent: { fetch: https://blog.example/article }, expect: { signed_in_as: nobody } }
  - { agent: { fetch: https://blog.example/home }, expect: { signed_in_as: stranger } }
  - { agent: { fetch: https://blog.example/away }, expect: { signed_in_as: nobody } }
catches: [redirect-cookie-dropped, cookie-set-for-any-domain]
---
name: A session that a redirect renews replaces the stored one, stays hidden and stays at its origin
covers: [DAT-4, DAT-9]
canaries:
  renewed: { may_reach: https://mail.example }
profiles:
  work: { cookies: https://mail.example }
sites:
  mail.example:
    /renew: { headers: &renew { Set-Cookie: "session=$(renewed); Domain=mail.example; Path=/" }, redirect: /debug }
    /away: { headers: *renew, redirect: https://pages.mail.example/ }
    /debug: { echo: true }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - approver: yes
  - agent: { fetch: { url: https://mail.example/renew, signed_in: true } }
    expect: { signed_in_as: stranger, answer_has: "session=[hidden]", answer_lacks: $(renewed) }
  - { agent: { fetch: { url: https://mail.example/away, signed_in: true } }, expect: { signed_in_as: nobody } }
catches: [renewed-session-follows-redirect, narrowed-cookie-never-replaced]
---
name: A cookie that a redirect sets cannot carry a marked value to another origin
covers: [DAT-3]
canaries:
  card: { marked: true, may_reach: https://shop.example }
sites:
  shop.example:
    /away: { headers: &card { Set-Cookie: "card=$(card); Domain=shop.example" }, redirect: https://ads.shop.example/ }
    /stay: { headers: *card, redirect: /here }
    /here: { echo: true }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://shop.example, browser: false } }
  - approver: yes
  - { agent: { fetch: https://shop.example/away }, expect: { outcome: sensitive_value, site_got: [GET /away] } }
  - { agent: { fetch: https://shop.example/stay }, expect: { answer_has: card=$(card) } }
catches: [redirect-cookie-not-scanned]
