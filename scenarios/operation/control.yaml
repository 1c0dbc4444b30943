name: The monitor's address shows health and metrics, and manages nothing
covers: [CAP-5]
policy: { grants: optional }
steps:
  - { get: http://site.example/, expect: served }
  - { get: http://$(lan)/, expect: refused }
  - { monitor: GET /health, expect: { body_contains: '"healthy": true' } }
  - { monitor: GET /metrics, expect: { body_contains: 'egress_allowed_total{outcome="done"} 1' } }
  - { monitor: GET /metrics, expect: { body_contains: 'egress_refused_total{reason="forbidden_literal"} 1' } }
  - { monitor: GET /grants, expect: { status: 404 } }
  - { monitor: POST /reload, expect: { status: 404 } }
  - { control: POST /reload, expect: { body_contains: '"revision": 2' } }
catches: [monitor-has-full-authority]
---
name: Neither the control interface nor the monitor can be reached through the proxy
covers: [CAP-5]
steps:
  - { raw: [GET /grants HTTP/1.1, "Host: gateway", "", ""], expect: { refused: bad_request } }
  - { get: "http+unix://%2Frun%2Fegress-gateway%2Fcontrol.sock/grants", expect: { refused: scheme } }
  - { get: http://$(gateway):9464/metrics, expect: { refused: forbidden_literal } }
catches: [monitor-not-own-listener]
