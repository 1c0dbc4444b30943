name: A page that stays after a link to a file cannot act on the agent's input unasked
covers: [ZON-3]
sites:
  shop.example:
    /:
      html: <a href=/terms>Terms</a>
      script: { fetch: { url: /order, method: POST, body: x, after: 5s } }
    /terms: { headers: { Content-Disposition: attachment } }
runs: {}
steps:
  - start: { run: job, unattended: true, agent: { sites: https://shop.example } }
  - agent: [navigate: https://shop.example/, click: a]
  - { wait: 10s, expect: { reached: [] } }
catches: [input-forgotten-at-departure]
---
name: Another site's page cannot post with a login's cookies to another port of its host
covers: [ZON-3]
profiles:
  work:
    cookie_file: { sites: https://mail.example, text: '[{"domain":"mail.example","name":"sid","value":"a"}]' }
sites:
  blog.example:
    /: { script: { fetch: { url: "https://mail.example:8443/send", method: POST, body: x } } }
steps:
  - start:
      run: job
      profile: work
      agent: { sites: [https://mail.example, https://blog.example], resources: "mail.example:8443" }
  - approver: no
  - { agent: { navigate: https://blog.example/ }, expect: { asked: [message], site_got: [GET /] } }
catches: [forgery-at-another-port]
---
name: A frame in a signed-in site's page cannot write to that site unasked
covers: [ZON-3]
each:
  frame: [sandbox, https://ads.example]
profiles:
  work: { cookies: https://mail.example }
sites:
  mail.example:
    /: { script: { beacon: { url: /send, from: $(frame), headers: { X-Note: tea }, body: x } } }
steps:
  - start: { run: job, profile: work, agent: true }
  - approver: no
  - { agent: { navigate: https://mail.example/ }, expect: { asked: [message], site_got: [GET /] } }
---
name: A list takes an option by its text, a dialog is accepted, and a stream is not sent
covers: [BRW-2]
runs: {}
sites:
  shop.example:
    /:
      html: <select><option>Green</option><option>Black</option></select><a id=buy>Buy</a>
      script:
        - style: /theme.css
        - confirm: { text: Sure?, on_click: true }
        - stream: { url: /order, on_click: true }
    /theme.css: {}
steps:
  - start: { run: job, agent: { sites: https://shop.example } }
  - agent: [navigate: https://shop.example/, type: { selector: select, text: black }]
  - { agent: { type: { selector: select, text: White } }, expect: failed }
  - { agent: { click: "#buy" }, expect: { outcome: unreadable_body, reached: [] } }
