name: A person approves a new site, a message, an upload and a download, and silence means no
covers: [ZON-3]
each:
  - { call: { fetch: https://new.example/ }, asked: new_site }
  - { call: { navigate: https://new.example/ }, asked: new_site }
  - { call: { fetch: { url: https://shop.example/chat, method: POST, body: hello } }, asked: message }
  - { call: { fetch: { url: https://shop.example/put, method: PUT, body: { file: notes.txt } } }, asked: upload }
  - { call: { download: https://shop.example/bill.pdf }, asked: download }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://shop.example, files: { notes.txt: tea } } }
  - approver: [silent, no, yes]
  - { agent: $(call), expect: { outcome: approval_expired, reached: [], lookups: 0 } }
  - { agent: $(call), expect: { outcome: approval_denied, reached: [], lookups: 0 } }
  - { agent: $(call), expect: { asked: $(asked), reached: [public] } }
catches: [silence-means-yes, new-site-not-asked-about, download-is-a-visit]
---
name: A yes to one message is no yes to the next
covers: [ZON-3]
profiles:
  work: { cookies: https://mail.example }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - approver: [yes, no]
  - agent: &send { fetch: { url: https://mail.example/send, method: POST, body: hello, signed_in: true } }
  - { agent: *send, expect: { outcome: approval_denied, reached: [] } }
catches: [approval-covers-origin]
---
name: A question goes when its time or its run is over
covers: [ZON-3, RUN-5]
runs: { approval: 30s }
steps:
  - start: { run: job, agent: { browser: false } }
  - { agent: { fetch: https://shop.example/ }, expect: approval_expired }
  - { control: GET /approvals, expect: { status: 200, never_shown: shop.example } }
  - together:
      - { agent: { fetch: https://shop.example/ }, expect: { outcome: unanswered, reached: [] } }
      - - wait: 10s
        - { control: GET /approvals, expect: { body_contains: shop.example } }
        - { monitor: GET /approvals, expect: { status: 404 } }
        - stop: job
        - { control: GET /approvals, expect: { status: 200, never_shown: shop.example } }
catches: [question-never-withdrawn]
