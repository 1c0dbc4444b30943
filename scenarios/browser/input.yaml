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
