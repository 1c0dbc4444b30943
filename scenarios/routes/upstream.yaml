name: An upstream proxy is given the checked address, never the name
source: https://github.com/Budibase/budibase/pull/18868
covers: [RTE-1, DST-9]
upstream: working
each:
  scheme: [http, https]
dns:
  flip.example: { first: public, then: loopback }
steps:
  - get: $(scheme)://flip.example/
    expect: { outcome: served, reached: [public], lookups: 1, site_saw: { Host: flip.example, Proxy-Authorization: absent } }
  - get: $(scheme)://flip.example/
    expect: { refused: private_destination }
catches: [upstream-given-the-name, port-80-goes-direct, upstream-login-not-sent]
---
name: An IPv6 address keeps its brackets on the way to the upstream proxy
source: https://github.com/mitmproxy/mitmproxy/pull/8326
covers: [RTE-1]
upstream: working
policy: { grants: required }
dns:
  six.example: public6
steps:
  - grant: { name: a, origins: [https://six.example, https://$(public6)] }
  - { as: a, open: six.example:443, expect: { outcome: served, reached: [public6] } }
  - { as: a, get: https://$(public6)/, expect: { outcome: served, reached: [public6] } }
catches: [upstream-brackets-lost]
---
name: When the upstream proxy fails, requests fail and nothing goes around it
covers: [RTE-1]
each:
  - { proxy: working, refusing: [upstream], dropping: [], reason: upstream_unreachable }
  - { proxy: working, refusing: [], dropping: [upstream], reason: connection_timeout }
  - { proxy: rejects_login, refusing: [], dropping: [], reason: upstream_login }
upstream: $(proxy)
down: $(refusing)
silent: $(dropping)
steps:
  - get: https://site.example/
    expect: { outcome: failed, reached: [], body_contains: $(reason) }
catches: [direct-when-upstream-fails]
---
name: Through an upstream proxy too, another checked address is tried when one is down
covers: [RTE-1, DST-9]
upstream: working
dns:
  dual.example: [public, public2]
  dead.example: public
down: [public]
steps:
  - { get: http://dual.example/, expect: { outcome: served, reached: [public, public2] } }
  - { open: dead.example:443, expect: { outcome: failed, body_contains: upstream_refused } }
catches: [upstream-status-unread]
---
name: A local exception is dialled on the gateway's own machine, and the upstream proxy is no destination
covers: [DST-11, RTE-1]
upstream: working
policy:
  local: [http://localhost:43219]
steps:
  - { get: http://localhost:43219/, expect: served }
  - { get: http://$(upstream):8080/, expect: { refused: forbidden_literal } }
catches: [local-exception-via-upstream]
---
name: A stop that cuts a transfer by an upstream proxy leaves a true log
covers: [RTE-1, AUD-1]
upstream: working
sites:
  a.example:
    /: { body: x, repeat: 41, every: 1s }
steps:
  - together:
      - { get: http://a.example/, expect: cut }
      - [wait: 2500ms, stop: gateway]
  - restart: {}
---
name: The framing fields of an upstream proxy's 200 are ignored
covers: [RTE-1]
upstream: adds_framing
steps:
  - { get: https://site.example/, expect: served }
catches: [tunnel-answer-framing-checked]
---
name: A site's greeting is not lost when it comes along with the upstream proxy's answer
covers: [RTE-1, HTTP-2]
upstream: chatty
steps:
  - open: mail.example:25
    expect: { audit: [{ verdict: allow }, { received: 11 }] }
  - wait: 1s
---
name: A request fails if the upstream proxy cannot be found, or does not say yes
covers: [RTE-1]
level: strict
each:
  - { kind: absolute_name, reason: upstream_unreachable }
  - { kind: hangs_up, reason: upstream_unreachable }
  - { kind: redirects, reason: upstream_refused }
upstream: $(kind)
steps:
  - { get: http://site.example/, expect: { status: 502, body_contains: $(reason) } }
