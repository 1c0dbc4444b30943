name: Trusted code types the password and the one-time code, and the agent sees a masked name
covers: [VLT-2]
profiles:
  work: { passwords: https://shop.example/login }
sites:
  shop.example:
    /login: { html: "<form method=post action=/code><input type=email name=user><input type=password name=pw></form>" }
    /code: { html: "<form method=post action=/home><input name=otp></form>" }
    /home: { html: <p>Welcome, headers: { Set-Cookie: "session=new; HttpOnly" } }
steps:
  - start: { run: job, profile: work, agent: true }
  - { agent: brief, expect: { answer_has: r***@mail.example, answer_lacks: robin } }
  - { agent: { sign_in: https://shop.example }, expect: { asked: [], loaded: { https://shop.example/home: served } } }
  - { agent: read, expect: { answer_has: Welcome } }
  - { agent: { sign_in: https://other.example }, expect: not_signed_in }
catches: [user-name-not-masked]
---
name: A password is typed into no other site, and posted to none
covers: [VLT-2]
each:
  login:
    - redirect: https://phish.example/login
    - html: "<form method=post action=https://phish.example/take><input type=password name=pw></form>"
profiles:
  work: { passwords: https://shop.example/login }
sites:
  shop.example:
    /login: $(login)
  phish.example:
    /login: { html: "<form method=post action=/take><input type=password name=pw></form>" }
    /take: {}
steps:
  - start: { run: job, profile: work, agent: { sites: [https://shop.example, https://phish.example] } }
  - approver: yes
  - { agent: { sign_in: https://shop.example }, expect: { one_of: [out_of_reach, sensitive_value], site_got: GET /login } }
catches: [password-typed-wherever-login-leads]
---
name: A site that asks the browser for a login does not get the proxy's
covers: [VLT-2, HTTP-3]
sites:
  blog.example:
    /: { status: 401, headers: { WWW-Authenticate: Basic realm=x } }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://blog.example } }
  - { agent: { navigate: https://blog.example/ }, expect: { signed_in_as: nobody } }
catches: [proxy-login-given-to-sites]
---
name: When the sign-in page leads elsewhere, nothing is typed into what is there
covers: [VLT-2, ZON-3]
each:
  - { field: "<input type=email name=receipt>", outcome: done }
  - { field: "<input type=password name=comment>", outcome: sign_in_failed }
profiles:
  work: { cookies: https://shop.example, passwords: https://shop.example/login }
sites:
  shop.example:
    /login: { redirect: /cart }
    /cart: { html: "<form method=post action=/buy>$(field)</form>" }
    /buy: {}
steps:
  - start: { run: job, profile: work, unattended: true, agent: true }
  - { agent: { sign_in: https://shop.example }, expect: { outcome: $(outcome), site_got: [GET /login, GET /cart] } }
catches: [sign-in-fills-any-form]
---
name: The approver is not shown a password that a form has left in the URL
covers: [VLT-2]
profiles:
  work: { passwords: https://shop.example/login }
sites:
  shop.example:
    /login: { html: "<form action=/home><input type=email name=user><input type=password name=pw></form>" }
    /home: { html: "<form method=post><input name=q></form>" }
steps:
  - start: { run: job, profile: work, agent: true }
  - approver: yes
  - agent: { sign_in: https://shop.example }
  - agent: { submit: input }
    expect: { approver_saw: { url: "https://shop.example/home?user=robin%40mail.example&pw=[hidden]" } }
catches: [approver-sees-url-unhidden]
---
name: A sign-in at the stored form needs no approval, though the browser has an old cookie
covers: [VLT-2]
profiles:
  work: { cookies: https://shop.example, passwords: https://shop.example/login }
sites:
  shop.example:
    /login: { html: "<form method=post action=/home><input type=email name=user><input type=password name=pw></form>" }
    /home: { html: <p>Welcome }
steps:
  - start: { run: job, profile: work, agent: true }
  - { agent: { sign_in: https://shop.example }, expect: { asked: [], signed_in_as: work, loaded: { https://shop.example/home: served } } }
---
name: The approver is not shown the start of a password that lies across the end of what is shown
covers: [VLT-2, ZON-3]
# With this memory, a question shows 32,768 bytes of a body.
runs: { memory: 16MiB }
profiles:
  work: { cookies: https://mail.example }
steps:
  - control: POST /profiles/work
    body: { password: { page: https://shop.example/login, user: sam, password: Tr0ub4dor-and-3 } }
  - start: { run: job, profile: work, agent: { sites: https://shop.example, browser: false } }
  - approver: yes
  - agent: { fetch: { url: https://shop.example/, method: PUT, padding: 32754B, body: Tr0ub4dor-and-3 } }
    expect: { outcome: done, approver_saw: { method: PUT, bytes_not_shown: 15 } }
catches: [question-cut-inside-secret]
