name: An agent's request is cut when its answer stalls, wherever that is
covers: [CAP-3]
catches: [reserve-leaves-long-deadline]
level: strict
each:
  rest: ["", "Content-Length: 9\r\n\r\n", "Content-Length: 9\r\n\r\nhalf", "\r\nhalf"]
runs: {}
policy: { limits: { idle: 5s } }
sites:
  site.example: { /: { raw: "HTTP/1.1 200 OK\r\n$(rest)", stall: true } }
steps:
  - start: { run: job, agent: { sites: http://site.example, browser: false } }
  - { agent: { fetch: http://site.example/ }, expect: { outcome: failed, audit: [{ event: tool }, { verdict: allow }, { outcome: idle }] } }
  - wait: 1s
---
name: An agent's slow upload or download is not timed out while it makes progress
covers: [CAP-3]
catches: [errand-upload-is-not-progress]
level: strict
runs: {}
policy: { limits: { idle: 5s } }
sites:
  site.example: { /: { body: x, repeat: 4, every: 4s } }
steps:
  - start: { run: job, agent: { sites: http://site.example, browser: false } }
  - approver: "yes"
  - network: { host: public, bandwidth: 32KiB }
  - { agent: { fetch: { url: http://site.example/, method: PUT, body: x, padding: 256KiB } }, expect: done }
