name: Callers that take every place of a listener do not keep the operator out
about: They have been answered and do not close, or have not finished their requests.
covers: [CAP-6]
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
level: strict
runs: {}
control: false
steps:
  - callers: { at: monitor, raw: [GET /health HTTP/1.1, "Host: gateway", "Content-Length: 65537", "", ""] }
  - monitor: GET /health
