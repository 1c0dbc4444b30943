name: A credential is used by name, only for its origin and its operations
covers: [DAT-4]
profiles:
  work: { credentials: { api: { site: https://api.example, methods: GET, path: /public } } }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - approver: yes
  - { agent: { fetch: { url: https://api.example/public/list, credential: api } }, expect: { signed_in_as: work } }
  - { agent: { fetch: https://api.example/public/list }, expect: { signed_in_as: nobody } }
  - { agent: { fetch: { url: https://sink.example/public, credential: api } }, expect: &no { outcome: credential_not_allowed, reached: [] } }
  - { agent: { fetch: { url: https://api.example/public, method: DELETE, credential: api } }, expect: *no }
  - { agent: { fetch: { url: https://api.example/publicity, credential: api } }, expect: *no }
  - agent: { fetch: { url: https://api.example/public, credential: api, headers: { X-HTTP-Method-Override: DELETE } } }
    expect: { outcome: bad_call, reached: [] }
catches: [credential-for-any-origin, credential-for-any-method, credential-path-is-a-prefix, method-override-passed-on]
---
name: A credential's path is judged as the site will read it
source: https://github.com/NVIDIA/OpenShell/pull/878
covers: [DAT-4]
each:
  path: [/public/../admin, /public/%2e%2e/admin, /public/..%2fadmin, /public/..;/admin, '/public\..\admin']
profiles:
  work: { credentials: { api: { site: https://api.example, path: /public/ } } }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - { agent: { fetch: { url: "https://api.example$(path)", credential: api } }, expect: { outcome: credential_not_allowed, reached: [] } }
  - agent: { fetch: { url: https://api.example/admin/../public/a, credential: api } }
    expect: { site_got: GET /public/a, signed_in_as: work }
catches: [encoded-slash-trusted]
---
name: A login does not follow a redirect to another origin
covers: [DAT-4, ZON-1]
each:
  login: [{ url: https://api.example/away, credential: api }, { url: https://api.example/away, signed_in: true }]
profiles:
  work: { cookies: [https://api.example, https://mail.example], credentials: { api: { site: https://api.example } } }
sites:
  api.example:
    /away: { redirect: /further }
    /further: { needs_login: true, redirect: https://mail.example/ }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - approver: yes
  - { agent: { fetch: $(login) }, expect: { site_got: [GET /away, GET /further, GET /], signed_in_as: nobody } }
catches: [login-follows-redirect]
---
name: A login that a site echoes does not come back to the agent
covers: [DAT-4, VLT-2]
each:
  calls:
    - fetch: { url: https://api.example/debug, credential: api }
    - fetch: { url: https://api.example/debug, signed_in: true }
    - [navigate: https://api.example/debug, read]
profiles:
  work: { cookies: https://api.example, credentials: { api: { site: https://api.example } } }
sites:
  api.example:
    /debug: { echo: true }
steps:
  - start: { run: job, profile: work, agent: true }
  - { agent: $(calls), expect: { signed_in_as: work, answer_has: "[hidden]" } }
catches: [echoed-credential-shown, echoed-cookie-shown]
---
name: An answer that is compressed unasked cannot carry a login back to the agent
covers: [DAT-4, VLT-2]
each:
  login: [{ url: https://api.example/debug, credential: api }, { url: https://api.example/debug, signed_in: true }]
profiles:
  work: { cookies: https://api.example, credentials: { api: { site: https://api.example } } }
sites:
  api.example:
    /debug: { body: packed, headers: { Content-Encoding: gzip } }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - { agent: { fetch: $(login) }, expect: { outcome: answer_withheld, site_saw: { accept-encoding: identity } } }
  - { agent: { fetch: https://api.example/debug }, expect: { answer_has: packed } }
catches: [compressed-echo-shown]
