name: A run has its profile's marked values beside its own
covers: [DAT-3]
canaries:
  card: { marked: true }
profiles:
  work: { marks: { value: pin47291, recipients: https://shop.example } }
steps:
  - start: { run: job, profile: work, agent: { sites: [https://shop.example, https://blog.example], browser: false } }
  - { agent: { fetch: "https://blog.example/?d=$(card)" }, expect: sensitive_value }
  - { agent: { fetch: "https://blog.example/?d=pin47291" }, expect: sensitive_value }
  - agent: { fetch: "https://shop.example/?d=pin47291" }
catches: [run-marks-replace-profiles]
---
name: A site that one owner forgets stays in another owner's profile of that name
covers: [VLT-1]
profiles:
  work: { cookies: [https://mail.example, https://shop.example] }
steps:
  - control: POST /profiles/work?owner=bob
    body: { password: { page: https://mail.example/login, user: bob, password: bobs-own-password } }
  - control: POST /profiles/work?owner=bob
    body: { forget: https://mail.example }
  - control: POST /profiles/work
    body: { forget: https://shop.example }
  - start: { run: job, profile: work, agent: { browser: false } }
  - { agent: { fetch: { url: https://shop.example/, signed_in: true } }, expect: not_signed_in }
  - { agent: { fetch: { url: https://mail.example/, signed_in: true } }, expect: { signed_in_as: work } }
