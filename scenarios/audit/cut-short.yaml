name: A decision that waits for the log gets its end line, though its run ends meanwhile
covers: [AUD-1]
runs: {}
network: { host: resolver, latency: 100ms }
steps:
  - start: { run: job, agent: { sites: [https://shop.example] } }
  - together:
      - { agent: { fetch: https://shop.example/ }, expect: any }
      - [wait: 100ms, machine: { log: stalled }, wait: 500ms, stop: job, machine: { log: working }]
catches: [dropped-decision-never-ends]
---
name: The lines that a broken log never took go with the gateway
about: Nothing was let through without its line, which is all that can be promised.
covers: [AUD-1]
each:
  end: [killed, terminated]
runs: {}
steps:
  - machine: { log: stalled }
  - { get: https://shop.example/, expect: { refused: no_route } }
  - gateway: $(end)
  - wait: 10s
  - machine: { log: working }
  - gateway: restarted
  - { get: https://shop.example/, expect: { refused: no_route } }
