name: A transfer that is slow but moving outlasts every time limit
covers: [CAP-3]
each:
  scheme: [http, https]
  link: [public, clients]
policy:
  limits: { idle: 30s }
network: { host: $(link), latency: 200ms, loss: 2%, bandwidth: 4KiB }
sites:
  far.example:
    /large: { size: 256KiB }
steps:
  - get: $(scheme)://far.example/large
    expect: { outcome: served, elapsed: { at_least: 64s } }
catches: [progress-not-noted]
---
name: An upload that is slow but moving does not use up the time for the answer
covers: [CAP-3]
policy:
  limits: { idle: 30s, answer: 30s }
network: { bandwidth: 8KiB }
steps:
  - request: { method: POST, url: http://far.example/, size: 512KiB }
    expect: { outcome: served, elapsed: { at_least: 64s } }
---
name: A distant host is served, though its second address is dialled meanwhile
covers: [DST-9]
level: strict
dns:
  far.example: [public, public2]
network: { latency: 200ms }
steps:
  - get: https://far.example/
    expect: { outcome: served, lookups: 1, reached: [public, public2] }
---
name: A nearer address wins over one that is slow to connect
covers: [DST-9]
level: strict
dns:
  far.example: [public, public2]
network: { host: public, latency: 5s }
steps:
  - get: http://far.example/
    expect: { outcome: served, elapsed: { at_most: 1s } }
catches: [addresses-tried-in-series]
