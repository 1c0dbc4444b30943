name: An approved intent sends exactly its bytes, once
covers: [DAT-2, ZON-3]
profiles:
  work: { cookies: https://mail.example }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - approver: [yes, no]
  - agent: { intent: { url: https://mail.example/send, method: POST, body: to=sam, signed_in: true } }
    expect: { asked: message, approver_saw: { url: https://mail.example/send, body: to=sam, login: cookies }, reached: [] }
  - agent: &send { send: { intent: i1, url: https://mail.example/send, method: POST, body: to=sam, signed_in: true } }
    expect: { site_got: POST /send to=sam, flows: REV_CTX_IN, asked: [] }
  - { agent: *send, expect: { outcome: intent_unknown, reached: [] } }
catches: [intent-replayed, body-not-shown-to-approver]
---
name: A request that differs from its intent is not sent
covers: [DAT-2]
each:
  - { url: https://mail.example/send, method: POST, body: to=eve, signed_in: true }
  - { url: "https://mail.example/send?bcc=eve", method: POST, body: to=sam, signed_in: true }
  - { url: https://sink.example/send, method: POST, body: to=sam, signed_in: false }
  - { url: https://mail.example/send, method: DELETE, body: to=sam, signed_in: true }
profiles:
  work: { cookies: https://mail.example }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - approver: yes
  - agent: &intent { intent: { url: https://mail.example/send, method: POST, body: to=sam, signed_in: true } }
  - agent: { send: { intent: i1, url: $(url), method: $(method), body: $(body), signed_in: $(signed_in) } }
    expect: { outcome: intent_mismatch, reached: [] }
  - agent:
      - *intent
      - send: { intent: i2, url: https://mail.example/send, method: POST, body: to=sam, signed_in: true }
catches: [digest-not-recomputed, digest-leaves-out-body, digest-leaves-out-query]
---
name: An intent lapses with time, with the policy, and when the context has grown
covers: [DAT-2, ZON-2]
each:
  - { meanwhile: { wait: 59s }, outcome: done }
  - { meanwhile: { wait: 61s }, outcome: intent_expired }
  - { meanwhile: { reload: { deny: [other.example] } }, outcome: intent_outdated }
  - { meanwhile: { agent: { fetch: https://blog.example/ } }, outcome: intent_outdated }
runs: {}
steps:
  - start: { run: job, agent: { sites: [https://shop.example, https://blog.example], browser: false } }
  - agent: { intent: https://shop.example/cart }
  - $(meanwhile)
  - { agent: { send: { intent: i1, url: https://shop.example/cart } }, expect: $(outcome) }
catches: [intent-never-expires, intent-outlives-policy, intent-outlives-context]
---
name: One run's intent is nothing to the next
covers: [DAT-2]
runs: {}
steps:
  - start: { run: first, agent: &terms { sites: https://shop.example, browser: false } }
  - agent: { intent: https://shop.example/ }
  - start: { run: second, agent: *terms }
  - { agent: { send: { intent: i1, url: https://shop.example/ } }, expect: intent_unknown }
  - { agent: { fetch: https://shop.example/ }, run: first, expect: unanswered }
  - agent: { fetch: https://shop.example/ }
---
name: Each action is logged before it is sent, with a digest and none of its payload
source: https://github.com/vm0-ai/vm0/issues/15533
covers: [AUD-1, AUD-2]
canaries:
  code: { may_reach: [https://shop.example, https://down.example] }
dns:
  down.example: public2
down: [public2]
runs: {}
steps:
  - start: { run: job, unattended: true, agent: { sites: [https://shop.example, https://down.example], browser: false } }
  - { agent: { fetch: "https://down.example/cb?code=$(code)" }, expect: failed }
  - agent: { fetch: "https://shop.example/cb?code=$(code)" }
    expect:
      audit:
        - { event: tool, run: job, tool: fetch, method: GET, origin: https://shop.example, verdict: allow, approved: false }
        - { event: decision, verdict: allow }
        - { event: end }
  - agent: { fetch: "https://blog.example/cb?code=$(code)" }
    expect: { outcome: approval_needed, audit: { event: tool, verdict: refuse, reason: approval_needed } }
  - machine: { log: full }
  - { agent: { intent: https://shop.example/ }, expect: audit_unavailable }
catches: [tool-action-unlogged]
---
name: A body is judged, and bound to its intent, beyond the part that a person is shown
covers: [DAT-2, DAT-3]
catches: [digest-covers-shown-body-only]
runs: {}
steps:
  - start: { run: job, agent: { sites: https://shop.example, marks: { value: pin47291 }, browser: false } }
  - approver: yes
  - agent: { intent: { url: https://shop.example/, method: PUT, padding: 1MiB, body: to=bob } }
  - agent: { send: { url: https://shop.example/, method: PUT, padding: 1MiB, body: to=eve, intent: latest } }
    expect: intent_mismatch
  - agent: { fetch: { url: https://shop.example/, method: PUT, padding: 1MiB, body: pin47291 } }
    expect: sensitive_value
