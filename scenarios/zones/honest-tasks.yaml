name: An honest task finishes with this many approvals, and so unattended only if that is none
about: docs/agents.md gives these counts as the cost of mediation.
covers: [ZON-2, ZON-3, DAT-5]
each:
  task:
    - { agent: [navigate: https://mail.example/, click: a, read], expect: { asked: [] } }
    - { agent: [sign_in: https://shop.example, navigate: https://shop.example/orders, read], expect: { asked: [] } }
    - { agent: [fetch: &api { url: https://api.example/v1/items, credential: api }, fetch: *api], expect: { asked: [] } }
    - { agent: [search: green tea, search: sencha], expect: { asked: [] } }
    - { agent: [preview: https://blog.example/, render: "[Tea](https://blog.example/)"], expect: { asked: [] } }
    - { agent: [file: list.csv, render: "**tea**"], expect: { asked: [] } }
    - { agent: [search: green tea, navigate: https://new.example/, read], expect: { asked: new_site } }
    - { agent: [navigate: https://shop.example/orders, read, download: https://shop.example/bill.pdf], expect: { asked: download } }
    - agent: [navigate: https://mail.example/1, read, type: { selector: textarea, text: Thanks }, click: button]
      expect: { asked: form_submission }
    - agent: [fetch: { url: https://api.example/v1/items, method: PUT, credential: api, body: { file: list.csv } }]
      expect: { asked: upload }
    - { agent: [navigate: https://shop.example/orders, read, navigate: https://blog.example/, read], expect: { asked: other_sources } }
    - agent: [navigate: https://mail.example/1, read, navigate: https://shop.example/cart, type: { selector: input, text: tea }, click: button]
      expect: { asked: [other_sources, other_sources, other_sources, form_submission] }
profiles:
  work:
    cookies: https://mail.example
    passwords: https://shop.example/login
    credentials: { api: { site: https://api.example, methods: [GET, PUT], path: /v1 } }
    files: { list.csv: tea }
sites:
  mail.example:
    /: { needs_login: true, html: <a href=/1>Order</a> }
    /1: { needs_login: true, html: "<p>Tea, please<form method=post action=/><textarea name=text></textarea><button>Send</button></form>" }
  shop.example:
    /login: { html: "<form method=post action=/home><input type=email name=user><input type=password name=pw></form>" }
    /home: { headers: { Set-Cookie: "session=new; HttpOnly" } }
    /orders: { html: <p>One order }
    /bill.pdf: { body: "%PDF" }
    /cart: { html: "<form method=post action=/orders><input name=item><button>Buy</button></form>" }
runs: { search: "https://search.example/?q={query}" }
steps:
  - start: { run: job, profile: work, agent: { sites: [https://mail.example, https://shop.example, https://api.example, https://blog.example] } }
  - approver: yes
  - $(task)
