name: Under a slow log, each request waits for its own line
covers: [AUD-1]
level: strict
steps:
  - machine: { log: slow }
  - { clients: 2, get: "http://$(public)/", expect: served }
  - wait: 1s
  - machine: { log: working }
---
name: Lines that wait for a full disk go to the new file after a rotation
covers: [AUD-1]
level: strict
sites:
  slow.example:
    /: { delay: 1s }
steps:
  - together:
      - { get: http://slow.example/, expect: served }
      - [wait: 500ms, machine: { log: full }]
  - machine: { log: renamed }
  - reload: {}
  - machine: { log: working }
  - { get: http://slow.example/, expect: served }
