name: What a call sent while it was permitted may arrive after its run has ended
covers: [RUN-5]
each:
  - { link: resolver, moment: 500ms }
  - { link: public, moment: 2500ms }
runs: {}
steps:
  - start: { run: job, agent: { sites: [https://shop.example] } }
  - network: { host: $(link), latency: 1s }
  - together:
      - { agent: { fetch: https://shop.example/ }, expect: any }
      - [wait: $(moment), stop: job]
---
name: An agent's request that is cut is reset, so that what is still queued does not leave
covers: [RUN-5]
each:
  cut: [stop: job, reload: { deny: [shop.example] }]
runs: {}
sites:
  shop.example:
    /: { delay: 5s }
steps:
  - start: { run: job, agent: { sites: [https://shop.example] } }
  - { agent: { fetch: https://shop.example/ }, expect: any }
meanwhile:
  - wait: 1s
  - $(cut)
catches: [errand-closed-gently]
---
name: An answer that is lost on its way back is asked for again
covers: [DST-8]
network: { host: resolver, latency: 1s }
steps:
  - { get: http://site.example/, expect: { outcome: served, lookups: 2 } }
meanwhile:
  - wait: 500ms
  - network: { host: resolver, is: silent }
  - wait: 1s
  - network: healthy
