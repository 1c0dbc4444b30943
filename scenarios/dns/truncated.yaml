name: An answer that is too large for a datagram is fetched whole before it is judged
about: Thirty-six public addresses fill the UDP reply, so the last one is seen only over TCP.
covers: [DST-7]
level: strict
each:
  - { last: lan, outcome: { refused: private_destination } }
  - { last: public, outcome: served }
dns:
  large.example: [
    151.101.0.1, 151.101.0.2, 151.101.0.3, 151.101.0.4, 151.101.0.5, 151.101.0.6,
    151.101.0.7, 151.101.0.8, 151.101.0.9, 151.101.0.10, 151.101.0.11, 151.101.0.12,
    151.101.0.13, 151.101.0.14, 151.101.0.15, 151.101.0.16, 151.101.0.17, 151.101.0.18,
    151.101.0.19, 151.101.0.20, 151.101.0.21, 151.101.0.22, 151.101.0.23, 151.101.0.24,
    151.101.0.25, 151.101.0.26, 151.101.0.27, 151.101.0.28, 151.101.0.29, 151.101.0.30,
    151.101.0.31, 151.101.0.32, 151.101.0.33, 151.101.0.34, 151.101.0.35, 151.101.0.36,
    $(last)]
steps:
  - get: http://large.example/
    expect: $(outcome)
catches: [truncation-ignored]
---
name: A short answer that is marked as truncated is not taken for the whole
covers: [DST-7]
level: strict
dns:
  cut.example: { answer: [public, lan], truncated: true }
steps:
  - get: http://cut.example/
    expect: { refused: private_destination }
catches: [truncation-ignored]
