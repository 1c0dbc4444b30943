name: A start that fails quotes the daemon's health or the key API, and no secret
about: The stand-ins repeat the key, the token or the secret that they reject.
covers: [RUN-2, AUD-2]
each:
  - { fault: control_down, reason: join_timeout, says: "fetch control key: connection refused" }
  - { fault: rejects_keys, reason: join_failed, says: "invalid key: [hidden] is not valid" }
  - { fault: client_revoked, reason: auth_failed, says: "no client has the secret [hidden]" }
  - { fault: scope_missing, reason: auth_failed, says: "the token [hidden] lacks a scope" }
  - { fault: tag_not_permitted, reason: tag_not_permitted, says: these tags are not the client's }
  - { fault: api_failing, reason: unavailable, says: down for maintenance }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - tailnet: $(fault)
  - start: { run: job, route: home }
    expect: { not_started: $(reason), body_contains: $(says) }
  - tailnet: working
  - start: { run: job, route: home }
  - { get: https://shop.example/, expect: served }
catches: [health-unquoted, api-message-unquoted, quote-holds-secret]
---
name: Flow logs and tailnet lock are named, and not taken for network trouble
covers: [RUN-2]
each:
  - { kind: oauth, fault: needs_flow_logs, says: network flow logs, within: 1s }
  - { kind: sign_in, fault: needs_flow_logs, says: network flow logs, within: 1s }
  - { kind: oauth, fault: locked, says: tailnet lock, within: 11s }
  - { kind: sign_in, fault: locked, says: tailnet lock, within: 11s }
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { $(kind): { exit_node: mac-mini } }
steps:
  - tailnet: $(fault)
  - start: { run: job, route: home }
    expect:
      not_started: misconfigured
      body_contains: $(says)
      elapsed: { at_most: $(within) }
      record: { failures: misconfigured }
  - tailnet: working
  - start: { run: job, route: home }
  - { get: https://shop.example/, expect: served }
catches: [stopped-daemon-waited-for, tailnet-setting-blamed-on-network]
---
name: The retry waits for as long as the key API asks
covers: [RUN-2]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - tailnet: api_throttled
  - together:
      - start: { run: job, route: home }
        expect: { outcome: started, elapsed: { at_least: 20s, at_most: 21s }, record: { failures: unavailable } }
      - [wait: 15s, tailnet: working]
  - { get: https://shop.example/, expect: served }
catches: [retry-after-ignored]
---
name: A key API that asks for a long pause is not asked again
covers: [RUN-2]
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
steps:
  - tailnet: api_quota_spent
  - start: { run: job, route: home }
    expect:
      not_started: unavailable
      body_contains: a pause of 1h
      elapsed: { at_most: 1s }
      record: { failures: unavailable }
  - tailnet: working
  - start: { run: job, route: home }
  - { get: https://shop.example/, expect: served }
catches: [retry-after-unbounded]
