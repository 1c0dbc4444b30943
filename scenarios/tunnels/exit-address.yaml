name: Sites see the run's route and no other
covers: [RTE-1, TUN-3]
each:
  - { route: parallel, exit: mac-mini }
  - { route: signed, exit: office }
  - { route: managed, exit: upstream }
  - { route: direct, exit: gateway }
tailnet:
  exit_nodes: [mac-mini, office]
routes:
  parallel: { oauth: { exit_node: mac-mini } }
  signed: { sign_in: { exit_node: office } }
  managed: proxy
steps:
  - start: { run: job, route: $(route) }
  - get: https://shop.example/
    expect: { outcome: served, seen_from: $(exit) }
  - wait: 1m
  - get: http://shop.example/
    expect:
      outcome: served
      seen_from: $(exit)
      site_saw: { Proxy-Authorization: absent }
      audit: [{ event: decision, run: job, verdict: allow }, { event: end }]
  - stop: job
    expect:
      record: { stage: ended, ending: stopped, route: $(route), failures: absent, warnings: 0 }
      alive: { daemons: 0, guards: 0, browsers: 0, leases: 0, folders: 0 }
catches: [run-uses-gateway-route, run-not-logged]
---
name: A local exception is dialled on the gateway's own machine, for its owner's runs only
covers: [DST-11]
policy:
  local: [{ origin: "http://localhost:43219", owner: web, expires: "2100-01-02T00:00:00Z" }]
tailnet:
  exit_nodes: [mac-mini]
routes:
  web/home: { oauth: { exit_node: mac-mini } }
steps:
  - start: { run: job, route: home, owner: web }
  - { get: "http://localhost:43219/", expect: { outcome: served, seen_from: gateway } }
  - start: { run: other, route: direct }
  - { get: "http://localhost:43219/", expect: { refused: forbidden_literal } }
catches: [run-is-anonymous]
---
name: A client that half-closes a tunnel still gets its answer, though the daemon drops half-close
covers: [HTTP-2]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
sites:
  slow.example:
    /: { body: late, delay: 1s }
steps:
  - start: { run: job, route: home }
  - raw: ["CONNECT slow.example:80 HTTP/1.1", "", "GET / HTTP/1.1", "Host: slow.example", "", ""]
    half_close: true
    expect: { status: 200, body_contains: late }
catches: [half-close-given-to-daemon]
---
name: A tunnel to a local exception passes a half-close on, though the run's daemon would not
covers: [HTTP-2, DST-11]
catches: [local-tunnel-loses-half-close]
policy: { local: ["https://localhost:43219"] }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
sites:
  localhost:
    /: { raw: [HTTP/1.0 200 OK, "", late], after_close: true }
steps:
  - start: { run: job, route: home }
  - raw: ["CONNECT localhost:43219 HTTP/1.1", "", "GET / HTTP/1.1", "Host: localhost:43219", "", ""]
    half_close: true
    expect: { status: 200, body_contains: late }
