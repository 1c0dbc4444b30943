name: An option goes over the file, at the start and at each reload
covers: [CAP-5, CAP-6]
level: strict
options:
  listen: "[::]:3128"
  control: /run/egress-gateway/control.sock
  clients: 192.0.2.1
  grants: optional
  allow: site.example
  audit_log: /var/log/option.jsonl
  descriptors: 4000
policy: { clients: 10.0.0.0/8, grants: required }
steps:
  - { get: http://site.example/, expect: served }
  - { get: http://site.example/, from: 10.0.0.5, expect: { refused: client_not_allowed } }
  - { get: http://other.example/, expect: { refused: origin_not_granted } }
  - reload: { clients: 0.0.0.0/0, allow: other.example, audit_log: /var/log/file.jsonl }
  - { get: http://site.example/, expect: served }
  - { get: http://site.example/, from: 10.0.0.5, expect: { refused: client_not_allowed } }
  - { get: http://other.example/, expect: served }
  - { control: GET /metrics, expect: { body_contains: egress_connection_limit 1500 } }
---
name: The gateway inside `run` ignores the file's clients, and logs where the file says or in its data folder
covers: [AUD-1]
catches: [embedded-ignores-files-log]
level: strict
runs: {}
options: { embedded: true, listen: 0.0.0.0:3128, control: /run/egress-gateway/control.sock }
policy: { clients: 10.0.0.0/8, audit_log: /var/log/file.jsonl }
control: false
steps:
  - start: { run: job }
  - { get: http://site.example/, expect: served }
  - reload: {}
  - { get: http://site.example/, expect: served }
