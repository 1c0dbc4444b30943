name: A client that goes away in the middle of a transfer is logged as the cause
about: After the last step, the lab's clients close their connections.
covers: [AUD-1]
each:
  opening: ["CONNECT feed.example:80 HTTP/1.1\r\n\r\nGET / HTTP/1.1", GET http://feed.example/ HTTP/1.1]
sites:
  feed.example: { /: { body: x, repeat: 20, every: 1s } }
steps:
  - { connection: a, partial: true, raw: [$(opening), "Host: feed.example", "", ""] }
  - { wait: 1500ms, expect: { audit: [{ event: end, outcome: client_gone }] } }
catches: [client-reset-blamed-on-site]
---
name: A transfer that a run's teardown cuts is logged as that
covers: [AUD-1, RUN-5]
runs: {}
each:
  scheme: [http, https]
sites:
  feed.example: { /: { body: x, repeat: 20, every: 1s } }
steps:
  - start: { run: job, route: direct }
  - { get: https://site.example/, expect: served }
  - together:
      - get: $(scheme)://feed.example/
        expect: { outcome: cut, audit: [{ verdict: allow }, { outcome: run_ended }] }
      - [wait: 2500ms, stop: job]
catches: [teardown-logged-as-no-route]
