name: A marked value is found in a later piece of a page's request
covers: [DAT-3, BRW-2]
canaries:
  card: { marked: true, may_reach: https://shop.example }
sites:
  shop.example:
    /: { html: $(card), script: { xhr: { url: https://cdn.example/, method: POST, body: "a long first piece, and $(card)" } } }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://shop.example, resources: cdn.example } }
  - { agent: { navigate: https://shop.example/ }, expect: { site_got: GET / } }
catches: [only-first-post-piece]
---
name: A page has at most eight questions open, and a person may take longer than a page may load
covers: [ZON-3]
sites:
  shop.example:
    /: { html: <a id=go>Go</a>, script: { fetch: { url: /, method: POST, times: 9, on_click: true } } }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://shop.example } }
  - approver: slow_no
  - agent: [navigate: https://shop.example/, click: a]
    expect: { outcome: too_many, asked: [message, message, message, message, message, message, message, message] }
---
name: A page's windows and workers end when the tab goes to another site
covers: [ZON-2, BRW-2]
each:
  kind: [window, shared_worker]
sites:
  blog.example:
    /: { script: [{ $(kind): /first }, { $(kind): { url: https://shop.example/, after: 10s } }] }
    /first: {}
runs: {}
steps:
  - start: { run: job, agent: { sites: [https://blog.example, https://shop.example] } }
  - { agent: { navigate: https://blog.example/ }, expect: { site_got: [GET /, GET /first] } }
  - agent: { navigate: https://shop.example/ }
  - { wait: 20s, expect: { reached: [] } }
---
name: In the browser, a cookie goes only to its path, and a secure one only to https
covers: [VLT-4]
profiles:
  work:
    cookie_file:
      sites: https://mail.example
      text: '[{"domain":"mail.example","name":"sid","value":"a","path":"/app","secure":true}]'
steps:
  - start: { run: job, profile: work, agent: { sites: [https://mail.example, http://mail.example] } }
  - { agent: { navigate: https://mail.example/app/inbox }, expect: { site_saw: { cookie: sid=a } } }
  - { agent: { navigate: https://mail.example/apple }, expect: { site_saw: { cookie: absent } } }
  - { agent: { navigate: http://mail.example/app/inbox }, expect: { site_saw: { cookie: absent } } }
