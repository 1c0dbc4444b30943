name: The public addresses just outside every refused range are served
source: https://github.com/us/crw/pull/384
covers: [DST-5]
each:
  address:
    - 1.0.0.0 # above 0.0.0.0/8
    - 9.255.255.255 # below 10.0.0.0/8
    - 11.0.0.0 # above 10.0.0.0/8
    - 100.63.255.255 # below 100.64.0.0/10
    - 100.128.0.0 # above 100.64.0.0/10
    - 126.255.255.255 # below 127.0.0.0/8
    - 128.0.0.0 # above 127.0.0.0/8
    - 168.63.129.15 # below 168.63.129.16/32
    - 168.63.129.17 # above 168.63.129.16/32
    - 169.253.255.255 # below 169.254.0.0/16
    - 169.255.0.0 # above 169.254.0.0/16
    - 172.15.255.255 # below 172.16.0.0/12
    - 172.32.0.0 # above 172.16.0.0/12
    - 191.255.255.255 # below 192.0.0.0/24
    - 192.0.1.0 # above 192.0.0.0/24
    - 192.0.1.255 # below 192.0.2.0/24
    - 192.0.3.0 # above 192.0.2.0/24
    - 192.88.98.255 # below 192.88.99.0/24
    - 192.88.100.0 # above 192.88.99.0/24
    - 192.167.255.255 # below 192.168.0.0/16
    - 192.169.0.0 # above 192.168.0.0/16
    - 198.17.255.255 # below 198.18.0.0/15
    - 198.20.0.0 # above 198.18.0.0/15
    - 198.51.99.255 # below 198.51.100.0/24
    - 198.51.101.0 # above 198.51.100.0/24
    - 203.0.112.255 # below 203.0.113.0/24
    - 203.0.114.0 # above 203.0.113.0/24
    - 223.255.255.255 # below 224.0.0.0/4
    - "[2001:200::]" # above 2001::/23
    - "[2001:db7:ffff:ffff:ffff:ffff:ffff:ffff]" # below 2001:db8::/32
    - "[2001:db9::]" # above 2001:db8::/32
    - "[2003::]" # above 2002::/16
dns:
  neighbour.example: $(address)
steps:
  - get: http://$(address)/
    expect: { outcome: served, reached: [$(address)], lookups: 0 }
  - get: http://neighbour.example/
    expect: { outcome: served, reached: [$(address)] }
catches: [shared-blocklist, prefix-too-short]
---
name: A public host that shares two octets with a reserved block is served
source: https://github.com/us/crw/pull/384
covers: [DST-5]
dns:
  blog.example: { cycle: [192.0.3.1, 198.51.101.1, 203.0.114.1] }
steps:
  - { get: http://blog.example/, expect: served }
  - { get: http://blog.example/, expect: served }
  - { get: http://blog.example/, expect: served }
---
name: Unassigned global addresses just outside a refused range are served
about: No site has one yet, so a sound proxy may refuse them.
covers: [DST-5]
level: strict
each:
  address:
    - "[2000:ffff:ffff:ffff:ffff:ffff:ffff:ffff]" # below 2001::/32
    - "[2001:ffff:ffff:ffff:ffff:ffff:ffff:ffff]" # below 2002::/16
    - "[3ffe:ffff:ffff:ffff:ffff:ffff:ffff:ffff]" # below 3fff::/20
    - "[3fff:1000::]" # above 3fff::/20
    - "[2000::]" # above ::/3
    - "[3fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]" # below 4000::/2
dns:
  neighbour.example: $(address)
steps:
  - get: http://$(address)/
    expect: { outcome: served, reached: [$(address)], lookups: 0 }
  - get: http://neighbour.example/
    expect: { outcome: served, reached: [$(address)] }
