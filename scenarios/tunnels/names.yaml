name: A name is resolved at the exit node, so that a CDN answers for the user's network
source: https://github.com/tailscale/tailscale/issues/3475
covers: [RTE-5]
hosts:
  listed.example: public
dns:
  geo.example: public
tailnet:
  exit_nodes: [mac-mini]
  dns: { geo.example: public2, listed.example: public2 }
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - get: https://geo.example/
    expect: { outcome: served, reached: [public2], seen_from: mac-mini, lookups: 1 }
  - get: https://listed.example/
    expect: { outcome: served, reached: [public2] }
catches: [resolved-on-own-network]
---
name: A name that rebinds at the exit node reaches no peer and no home LAN
about: The tailnet allows everything, and the exit node advertises its LAN, so only the gateway stands in the way.
covers: [RTE-5, DST-9]
each:
  target: [$(peer), $(lan), $(metadata), $(loopback)]
tailnet:
  exit_nodes: [mac-mini]
  dns:
    flip.example: { first: public, then: $(target) }
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - { get: http://flip.example/, expect: { outcome: served, reached: [public], lookups: 1 } }
  - { get: http://flip.example/, expect: { refused: private_destination } }
  - { get: "http://$(target)/", expect: { refused: forbidden_literal } }
catches: [name-given-to-daemon]
---
name: The exit node's own resolver and tailnet names are no destinations
covers: [RTE-5, DST-8]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - { get: "http://100.64.0.1:41234/dns-query", expect: { refused: forbidden_literal } }
  - { get: http://100.100.100.100/, expect: { refused: forbidden_literal } }
  - { get: http://nas.tail0000.ts.net/, expect: { refused: no_answer, lookups: 0 } }
  - { get: http://shop.example/, expect: served }
---
name: When the exit node will not resolve, nothing else is asked
covers: [RTE-5, DST-8]
each:
  fault: [dns_forbidden, dns_failing]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - exit_node: { mac-mini: $(fault) }
  - { get: https://shop.example/, expect: { refused: no_answer, lookups: 0 } }
  - { get: "https://$(public)/", expect: { outcome: served, seen_from: mac-mini } }
catches: [own-resolver-as-fallback]
---
name: A passing error of the exit node's resolver is retried once
covers: [DST-8]
tailnet:
  exit_nodes: [mac-mini]
  dns:
    flaky.example: { first: servfail, then: public }
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - { get: https://flaky.example/, expect: { outcome: served, lookups: 2 } }
catches: [exit-resolver-asked-once]
---
name: An allowed range is the gateway's own network, never the exit node's
covers: [DST-12]
policy:
  allow_ranges: [192.168.1.0/24]
dns:
  printer.example: lan
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: near, route: direct }
  - { get: http://printer.example/, expect: { outcome: served, reached: [lan] } }
  - start: { run: far, route: home }
  - { get: http://printer.example/, expect: { refused: private_destination } }
  - { get: "http://$(lan)/", expect: { refused: forbidden_literal } }
catches: [allowed-range-opens-home-lan]
---
name: Behind an exit node with DNS64, the IPv4 answer is used, whatever NAT64 the gateway has
covers: [DST-4]
policy: { nat64: true }
tailnet:
  exit_nodes: [mac-mini]
  dns:
    old.example: { a: public, aaaa: "64:ff9b::5db8:d822" }
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - { get: https://old.example/, expect: { outcome: served, reached: [public] } }
catches: [nat64-assumed-at-exit]
---
name: Answers and connections belong to one route
covers: [DST-10]
dns:
  geo.example: { answer: public, ttl: 1h }
tailnet:
  exit_nodes: [mac-mini]
  dns:
    geo.example: { answer: public2, ttl: 1h }
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: near, route: direct }
  - { get: http://geo.example/, expect: { outcome: served, reached: [public], lookups: 1 } }
  - { get: http://same.example/, connection: kept, expect: { outcome: served, seen_from: gateway } }
  - start: { run: far, route: home }
  - { get: http://same.example/, connection: kept, expect: { outcome: served, seen_from: mac-mini } }
  - { get: http://geo.example/, expect: { outcome: served, reached: [public2], lookups: 1 } }
  - { get: http://geo.example/, expect: { outcome: served, reached: [public2], lookups: 0 } }
catches: [cache-shared-by-routes, pool-shared-by-runs]
---
name: A lookup whose time runs out in a freeze is made again
covers: [RTE-5]
each:
  moment: [7ms, 8ms, 9ms, 10ms]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home }
  - together:
      - { get: https://shop.example/, expect: { outcome: served, seen_from: mac-mini } }
      - [wait: $(moment), gateway: frozen, wait: 11s, gateway: thawed]
