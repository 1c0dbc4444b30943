name: Each of up to three servers is asked in turn, for as long as resolv.conf says
covers: [DST-8]
level: strict
name_servers: [dead, dead, working]
resolver_options: "timeout:7"
steps:
  - { get: http://site.example/, expect: { outcome: served, elapsed: { at_least: 14s, at_most: 15s } } }
---
name: A truncated reply is not used, however the server truncates it
covers: [DST-7]
level: strict
each:
  - { server: cuts_records, reason: private_destination }
  - { server: truncates_tcp, reason: no_answer }
name_servers: $(server)
dns:
  mixed.example: { answer: [public, lan], truncated: true }
steps:
  - { get: http://mixed.example/, expect: { refused: $(reason), elapsed: { at_most: 1s } } }
---
name: What the search list made of the upstream proxy's name answers no request for that name
covers: [DST-8, RTE-1]
catches: [searched-name-enters-request-cache]
level: strict
upstream: short_name
resolver_options: in-environment
steps:
  - { get: http://site.example/, expect: served }
  - { get: http://upstream.lab/, expect: { refused: no_answer } }
