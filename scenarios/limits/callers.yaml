name: Callers that take every place of a listener do not keep the operator out
about: They have been answered and do not close, or have not finished their requests.
covers: [CAP-6]
catches: [answered-control-connection-gets-grace]
level: strict
each:
  - { at: monitor, ending: "" }
  - { at: control, ending: "Accept: */*" }
steps:
  - callers: { at: control, raw: GET }
  - callers: { at: $(at), count: 256, raw: [GET /health HTTP/1.1, "Host: gateway", $(ending), ""] }
  - monitor: GET /health
  - control: GET /health
---
name: A request that is being worked on keeps its place on the control socket
covers: [CAP-6]
catches: [waiting-get-stays-evictable]
level: strict
runs: {}
steps:
  - start: { run: job }
  - together:
      - control: GET /runs/job?wait
      - - wait: 500ms
        - callers: { at: control, count: 256 }
        - control: GET /health
        - stop: job
---
name: The monitor takes no large body, even where the control socket takes files
covers: [CAP-6]
catches: [monitor-takes-file-sized-bodies]
level: strict
runs: {}
control: false
steps:
  - callers: { at: monitor, raw: [GET /health HTTP/1.1, "Host: gateway", "Content-Length: 65537", "", ""] }
  - monitor: GET /health
---
name: Only 256 connections wait for a place, and the newest still gets its turn
covers: [CAP-6]
level: strict
policy: { limits: { connections: 2 } }
steps:
  - { open: "$(public):443", clients: 2, connection: held, expect: served }
  - callers: { at: proxy, count: 257 }
  - { get: http://site.example/, from: 10.0.0.5, expect: served }
---
name: A client that never reads its refusals is closed after 30 seconds
covers: [CAP-3, CAP-6]
level: strict
steps:
  - { raw: ["GET http://$(lan)/ HTTP/1.1", "Host: a", "", ""], repeat: 400, partial: true, connection: deaf }
  - wait: 33s
  - { control: GET /metrics, expect: { body_contains: "egress_connections 0" } }
---
name: Callers that wait for a run and have closed their side do not keep the operator out
about: Some clients send an empty line behind a request.
covers: [CAP-6]
catches: [stray-byte-hides-callers-close]
level: strict
runs: {}
each:
  behind: ["", "\r\n"]
steps:
  - start: { run: job }
  - callers:
      at: control
      count: 256
      raw: ["GET /runs/job?wait HTTP/1.1", "Host: gateway", "", $(behind)]
      half_close: true
  - control: GET /health
  - stop: job
