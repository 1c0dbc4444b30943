name: A model may think for minutes, before its answer and inside it
source: https://github.com/BerriAI/litellm/issues/34819
covers: [CAP-3]
each:
  scheme: [http, https]
  silence: [40s, 599s]
sites:
  model.example:
    /before: { delay: $(silence), body: answer }
    /inside: { body: "data: token\n\n", repeat: 2, every: $(silence) }
steps:
  - { get: $(scheme)://model.example/before, expect: served }
  - { get: $(scheme)://model.example/inside, expect: served }
level: strict
catches: [thinking-model-cut, thinking-model-gets-504]
---
name: A run's command and an agent's fetch wait for a model too
covers: [CAP-3]
runs: {}
sites:
  model.example: { /: { delay: 2m, body: thought } }
steps:
  - start: { run: command, route: direct }
  - { get: http://model.example/, expect: served }
  - { get: https://model.example/, expect: served }
  - stop: command
  - start: { run: job, agent: { sites: https://model.example, browser: false } }
  - { agent: { fetch: https://model.example/ }, expect: { answer_has: thought } }
catches: [broker-cuts-thinking-model]
---
name: Under a grant, a site has 15 seconds to start its answer and may pause for 30
covers: [CAP-3]
level: strict
policy: { grants: optional }
sites:
  slow.example:
    /in-time: { delay: 14900ms, body: piece, repeat: 2, every: 29900ms }
    /late: { delay: 15100ms }
    /stalled: { body: piece, stall: true }
steps:
  - grant: { name: a, origins: [http://slow.example, https://slow.example] }
  - { as: a, get: http://slow.example/in-time, expect: served }
  - { as: a, get: http://slow.example/late, expect: { outcome: cut, status: 504 } }
  - { as: a, get: http://slow.example/stalled, expect: &idle { outcome: cut, elapsed: { at_least: 30s, at_most: 30100ms } } }
  - { as: a, get: https://slow.example/stalled, expect: *idle }
  - { get: http://slow.example/late, expect: served }
catches: [no-answer-limit, grant-gets-long-limits]
---
name: A limit that the operator sets holds for a client without a grant, and the answer's follows idle
covers: [CAP-3]
level: strict
each:
  - { limits: { idle: 5s }, in_time: 4900ms, late: 5100ms }
  - { limits: { answer: 5s }, in_time: 4900ms, late: 5100ms }
  - { limits: { idle: 20m }, in_time: 1199s, late: 1201s }
policy: { limits: $(limits) }
sites:
  slow.example:
    /in-time: { delay: $(in_time) }
    /late: { delay: $(late) }
steps:
  - { get: http://slow.example/in-time, expect: served }
  - { get: http://slow.example/late, expect: { outcome: cut, status: 504 } }
catches: [set-idle-leaves-answer-limit]
