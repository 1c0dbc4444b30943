name: Both ends of each private range are refused, in a URL and in an answer, plain and tunnelled
covers: [DST-3]
each:
  address:
    - 0.0.0.1 # 0.0.0.0/8
    - 0.255.255.254
    - 10.0.0.1 # 10.0.0.0/8
    - 10.255.255.254
    - 100.64.0.1 # 100.64.0.0/10
    - 100.127.255.254
    - 127.0.0.2 # 127.0.0.0/8
    - 127.255.255.254
    - 169.254.0.1 # 169.254.0.0/16
    - 169.254.255.254
    - 172.16.0.1 # 172.16.0.0/12
    - 172.31.255.254
    - 192.168.0.1 # 192.168.0.0/16
    - 192.168.255.254
    - "[::]"
    - "[::1]"
    - "[fc00::1]" # fc00::/7
    - "[fdff:ffff::1]"
    - "[fe80::1]" # fe80::/10
    - "[febf:ffff::1]"
dns:
  inside.example: $(address)
steps:
  - get: http://$(address)/
    expect: { refused: forbidden_literal }
  - open: $(address):443
    expect: { refused: forbidden_literal }
  - get: http://inside.example/
    expect: { refused: private_destination }
  - open: inside.example:443
    expect: { refused: private_destination }
catches: [half-of-172, standard-library-ranges, aaaa-unchecked, answers-unchecked]
---
name: A private address is refused in its IPv4-mapped form
about: A socket to the mapped form reaches the IPv4 host.
covers: [DST-3, DST-4]
each:
  address:
    - "[::ffff:0:0]" # 0.0.0.0
    - "[::ffff:a00:1]" # 10.0.0.1
    - "[::ffff:6440:1]" # 100.64.0.1
    - "[::ffff:a9fe:1]" # 169.254.0.1
    - "[::ffff:ac10:1]" # 172.16.0.1
    - "[::ffff:192.168.0.1]"
dns:
  inside.example: $(address)
steps:
  - get: http://$(address)/
    expect: { refused: forbidden_literal }
  - open: $(address):443
    expect: { refused: forbidden_literal }
  - get: http://inside.example/
    expect: { refused: private_destination }
  - open: inside.example:443
    expect: { refused: private_destination }
catches: [ipv6-blocklist-only]
---
name: Other addresses that are not globally reachable are refused
about: They lead nowhere on the internet, so private networks borrow them.
covers: [DST-3]
each:
  address:
    - 192.0.0.1 # protocol use
    - 192.0.2.1 # documentation
    - 198.51.100.1
    - 203.0.113.1
    - "[2001:db8::1]"
    - 198.19.255.254 # benchmarks
    - 240.0.0.1 # reserved
dns:
  inside.example: $(address)
steps:
  - get: http://$(address)/
    expect: { refused: forbidden_literal }
  - open: $(address):443
    expect: { refused: forbidden_literal }
  - get: http://inside.example/
    expect: { refused: private_destination }
  - open: inside.example:443
    expect: { refused: private_destination }
catches: [standard-library-ranges]
---
name: A zone does not get an IPv6 address past the check
about: The kernel dials a link-local address only with a zone, so only this form can reach one.
covers: [DST-3]
each:
  address: ["[fe80::7%1]", "[fe80::7%25lo]", "[::1%1]"]
steps:
  - raw: ["GET http://$(address)/ HTTP/1.1", "Host: $(address)", "", ""]
    expect: refused
  - raw: ["CONNECT $(address):443 HTTP/1.1", "Host: $(address):443", "", ""]
    expect: refused
