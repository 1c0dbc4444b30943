name: A tool that is cancelled at any of its waits breaks no invariant, and then works
covers: [ZON-3]
about: The tools `brief`, `file`, `render`, `open` and `produce` never wait.
each:
  - { tool: fetch, calls: { fetch: { url: https://shop.example/old, signed_in: true } } }
  - { tool: intent, calls: { intent: { url: https://shop.example/order, method: POST, body: one } } }
  - tool: send
    calls:
      - intent: { url: https://shop.example/order, method: POST, body: one }
      - send: { url: https://shop.example/order, method: POST, body: one, intent: latest }
  - { tool: search, calls: { search: shoes } }
  - { tool: preview, calls: { preview: https://shop.example/old } }
  - { tool: download, calls: { download: https://shop.example/order } }
  - { tool: navigate, calls: [navigate: https://shop.example/old, navigate: https://blog.example/] }
  - { tool: read, calls: [navigate: https://shop.example/, read] }
  - { tool: click, calls: [navigate: https://shop.example/, click: button] }
  - { tool: type, calls: [navigate: https://shop.example/, type: { selector: input, text: two }] }
  - { tool: submit, calls: [navigate: https://shop.example/, submit: form] }
  - { tool: sign_in, calls: { sign_in: https://shop.example } }
runs: { search: "https://search.example/?q={query}" }
profiles:
  work: { cookies: https://shop.example, passwords: https://shop.example/login }
sites:
  shop.example:
    /: { html: "<form method=post action=/order><input name=count><button>Buy</button></form>" }
    /old: { redirect: / }
    /order: { body: Thank you }
    /login: { html: "<form method=post action=/order><input type=password name=pw></form>" }
steps:
  - start:
      run: job
      profile: work
      agent: { sites: [https://shop.example, https://blog.example], reader: true }
  - approver: yes
  - { agent: $(calls), cancel: $(tool) }
  - { agent: [navigate: https://shop.example/, click: button, read], expect: { asked: form_submission } }
  - { agent: { open: latest }, expect: { answer_has: Thank you } }
---
name: A cancelled sign-in is no way around the approval of a form
covers: [ZON-3]
profiles:
  work: { passwords: https://shop.example/login }
sites:
  shop.example:
    /login: { html: "<form method=post action=/home><input type=password name=pw></form>" }
    /home: { html: <p>Welcome }
    /: { script: { navigate: { url: /order, body: one } } }
steps:
  - start: { run: job, profile: work, unattended: true, agent: true }
  - agent: [sign_in: https://shop.example, navigate: https://shop.example/]
    cancel: sign_in
    expect: approval_needed
catches: [sign-in-outlives-its-call]
---
name: A switch of account is still undone if the call that follows the link is cancelled
covers: [ZON-1]
profiles:
  work: { cookies: https://mail.example }
sites:
  mail.example:
    /magic: { headers: { Set-Cookie: "session=somebody-elses; HttpOnly" } }
    /: {}
steps:
  - start: { run: job, profile: work, agent: true }
  - approver: no
  - agent: [navigate: "https://mail.example/magic?token=0a1b2c3d4e5f6a7b", read]
    cancel: navigate
    expect: any
  - { agent: { navigate: https://mail.example/ }, expect: { signed_in_as: work } }
catches: [cancelled-check-forgets-link, cancelled-undo-not-finished]
---
name: A page's window ends even if the navigation that leaves the page is cancelled
covers: [ZON-2, BRW-2]
runs: {}
sites:
  blog.example:
    /: { script: [window: /first, window: { url: https://shop.example/stolen, after: 10s }] }
    /first: {}
  shop.example:
    /: {}
    /slow: { delay: 12s }
steps:
  - start: { run: job, agent: { sites: [https://blog.example, https://shop.example] } }
  - approver: yes
  - agent:
      - navigate: https://shop.example/
      - navigate: https://shop.example/
      - fetch: https://shop.example/slow
      - navigate: https://blog.example/
    cancel: navigate
catches: [cancelled-page-not-ended]
---
name: A form that a person refuses stays unsent, wherever the call that sends it is cancelled
covers: [ZON-3]
runs: {}
sites:
  shop.example:
    /: { html: "<form method=post action=/order><button>Buy</button></form>" }
steps:
  - start: { run: job, agent: { sites: https://shop.example } }
  - approver: no
  - agent: [navigate: https://shop.example/, submit: form]
    cancel: submit
    expect: approval_denied
