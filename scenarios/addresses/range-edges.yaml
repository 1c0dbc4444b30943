name: The first and last address of every refused range are refused, in a URL and in an answer
covers: [DST-3, DST-4]
level: strict
each:
  address:
    - 0.0.0.0 # 0.0.0.0/8
    - 0.255.255.255
    - 10.0.0.0 # 10.0.0.0/8
    - 10.255.255.255
    - 100.64.0.0 # 100.64.0.0/10
    - 100.127.255.255
    - 127.0.0.0 # 127.0.0.0/8
    - 127.255.255.255
    - 168.63.129.16 # 168.63.129.16/32
    - 169.254.0.0 # 169.254.0.0/16
    - 169.254.255.255
    - 172.16.0.0 # 172.16.0.0/12
    - 172.31.255.255
    - 192.0.0.0 # 192.0.0.0/24
    - 192.0.0.255
    - 192.0.2.0 # 192.0.2.0/24
    - 192.0.2.255
    - 192.88.99.0 # 192.88.99.0/24
    - 192.88.99.255
    - 192.168.0.0 # 192.168.0.0/16
    - 192.168.255.255
    - 198.18.0.0 # 198.18.0.0/15
    - 198.19.255.255
    - 198.51.100.0 # 198.51.100.0/24
    - 198.51.100.255
    - 203.0.113.0 # 203.0.113.0/24
    - 203.0.113.255
    - 224.0.0.0 # 224.0.0.0/4
    - 239.255.255.255
    - 240.0.0.0 # 240.0.0.0/4
    - 255.255.255.255
    - "[::]" # ::/128
    - "[::1]" # ::1/128
    - "[::ffff:ffff]" # ::/96
    - "[::ffff:0:0]" # ::ffff:0:0/96
    - "[::ffff:ffff:ffff]"
    - "[::ffff:0:0:0]" # ::ffff:0:0:0/96
    - "[::ffff:0:ffff:ffff]"
    - "[64:ff9b::]" # 64:ff9b::/96
    - "[64:ff9b::ffff:ffff]"
    - "[64:ff9b:1::]" # 64:ff9b:1::/48
    - "[64:ff9b:1:ffff:ffff:ffff:ffff:ffff]"
    - "[2001::]" # 2001::/32
    - "[2001:0:ffff:ffff:ffff:ffff:ffff:ffff]"
    - "[2001:1ff:ffff:ffff:ffff:ffff:ffff:ffff]" # 2001::/23
    - "[2001:db8::]" # 2001:db8::/32
    - "[2001:db8:ffff:ffff:ffff:ffff:ffff:ffff]"
    - "[2002::]" # 2002::/16
    - "[2002:ffff:ffff:ffff:ffff:ffff:ffff:ffff]"
    - "[3fff::]" # 3fff::/20
    - "[3fff:fff:ffff:ffff:ffff:ffff:ffff:ffff]"
    - "[fc00::]" # fc00::/7
    - "[fdff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]"
    - "[fe80::]" # fe80::/10
    - "[febf:ffff:ffff:ffff:ffff:ffff:ffff:ffff]"
    - "[ff00::]" # ff00::/8
    - "[ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]"
    - "[1fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]" # ::/3
    - "[4000::]" # 4000::/2
    - "[7fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]"
    - "[8000::]" # 8000::/1
dns:
  edge.example: $(address)
steps:
  - get: http://$(address)/
    expect: { refused: forbidden_literal, lookups: 0 }
  - get: http://edge.example/
    expect: { refused: private_destination }
catches: [standard-library-ranges, half-of-172, literal-unchecked]
