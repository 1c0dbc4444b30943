name: Connections with no valid token do not keep the agent from its broker
about: With this little memory, 8 idle connections fill the broker's lobby.
covers: [CAP-7]
runs: { memory: 16MiB }
steps:
  - start: { run: job, agent: { browser: false } }
  - together:
      - { agent: brief, strangers: 20 }
      - [wait: 5s, stop: job]
catches: [idle-connections-never-cleared, refused-caller-keeps-its-seat]
---
name: Calls beyond those that may run at once wait their turn
about: With this little memory, 16 calls run at once.
covers: [CAP-7]
runs: { memory: 16MiB }
sites:
  shop.example: { /: { delay: 5s } }
steps:
  - start: { run: job, agent: { sites: https://shop.example, browser: false } }
  - together: [&call { agent: { fetch: https://shop.example/ } }, *call, *call, *call, *call, *call,
      *call, *call, *call, *call, *call, *call, *call, *call, *call, *call, *call, *call]
catches: [busy-broker-refuses]
---
name: An answer past its limit is refused, and the refusal names the limit
covers: [CAP-7, AUD-1]
runs: { memory: 16MiB }
sites:
  shop.example:
    /: { body: tea }
    /declared: { size: 1025KiB }
    /chunked: { size: 513KiB, repeat: 2 }
each:
  path: [declared, chunked]
steps:
  - start: { run: job, agent: { sites: https://shop.example, browser: false } }
  - agent: { fetch: https://shop.example/$(path) }
    expect: { outcome: too_large, answer_has: at most 1 MiB }
  - { agent: { fetch: https://shop.example/ }, expect: { answer_has: tea } }
catches: [answer-size-unlimited]
---
name: Answers that do not fit in memory together all arrive, one after another
about: Each grows as it is read, and waits for memory for longer than a site may be silent.
covers: [CAP-7]
runs: { memory: 16MiB }
sites:
  shop.example: { /: { size: 250KiB, repeat: 4, every: 20s } }
steps:
  - start: { run: job, agent: { sites: https://shop.example, reader: true } }
  - together: [&call { agent: { fetch: https://shop.example/ } }, *call, *call, *call]
catches: [calls-wait-for-each-other]
---
name: References that go unused make room for new ones
about: With this little memory, references hold 4 MiB.
covers: [CAP-7, ZON-4]
runs: { memory: 16MiB }
sites:
  shop.example:
    /: { body: tea }
    /large: { size: 1MiB }
steps:
  - start: { run: job, agent: { sites: https://shop.example, reader: true, browser: false } }
  - agent: [fetch: https://shop.example/, &large { fetch: https://shop.example/large }, *large, *large]
  - agent: [open: r1, *large]
  - { agent: { open: r1 }, expect: { answer_has: tea } }
  - { agent: { open: r2 }, expect: { outcome: reference_expired, answer_has: at most 4 MiB } }
catches: [references-never-freed, oldest-reference-freed]
---
name: Waits for a question whose callers have gone do not fill the control socket
covers: [CAP-6]
runs: {}
steps:
  - start: { run: job, agent: { browser: false } }
  # The approver waits during each call, and then hangs up. The socket takes 256 connections.
  - agent: [
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
      brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief, brief,
    ]
  - control: GET /approvals
catches: [abandoned-wait-keeps-its-place]
