name: A site replaces and deletes its imported domain cookie in the browser
covers: [VLT-4]
each:
  - { header: session=new; Domain=mail.example; Path=/, then: stranger }
  - { header: session=; Domain=mail.example; Path=/; Max-Age=0, then: nobody }
profiles:
  work: { cookies: https://mail.example }
sites:
  mail.example:
    /change: { headers: { Set-Cookie: $(header) }, redirect: / }
    /: {}
steps:
  - start: { run: job, profile: work, agent: true }
  - { agent: { navigate: https://mail.example/ }, expect: { signed_in_as: work } }
  - { agent: { navigate: https://mail.example/change }, expect: { signed_in_as: $(then) } }
  - { agent: { fetch: { url: https://mail.example/, signed_in: true } }, expect: { signed_in_as: $(then) } }
catches: [narrowed-cookie-never-replaced, cookie-deletion-not-heard]
---
name: Another domain cannot delete an imported cookie
covers: [VLT-4]
profiles:
  work: { cookies: https://mail.example }
sites:
  blog.example:
    /: { headers: { Set-Cookie: session=; Domain=mail.example; Path=/; Max-Age=0 } }
steps:
  - start: { run: job, profile: work, agent: { sites: [https://mail.example, https://blog.example] } }
  - agent: { navigate: https://blog.example/ }
  - { agent: { navigate: https://mail.example/ }, expect: { signed_in_as: work } }
catches: [blocked-cookie-counts]
---
name: An exported cookie reaches its site, by the browser and by fetch
source: https://github.com/browser-use/browser-use/pull/1045
covers: [VLT-4]
each:
  - case: an array
    file: '[{"domain":"mail.example","name":"sid","value":"a"}]'
  - case: SameSite None on a cookie that is not secure
    file: '{"cookies":[{"domain":"mail.example","name":"sid","value":"a","sameSite":"None"}]}'
  - case: a twin in another site's partition
    file: >-
      [{"domain":"mail.example","name":"sid","value":"b","secure":true,"partitionKey":"https://blog.example"},
      {"domain":"mail.example","name":"sid","value":"a"}]
  - case: an odd line of another site
    file: "ads.example\tTRUE\tbroken\nmail.example\tFALSE\t/\tTRUE\t0\tsid\ta"
about: The file has $(case).
profiles:
  work: { cookie_file: { sites: https://mail.example, text: $(file) } }
steps:
  - start: { run: job, profile: work, agent: true }
  - { agent: { navigate: https://mail.example/ }, expect: { site_saw: { cookie: sid=a } } }
  - { agent: { fetch: { url: https://mail.example/, signed_in: true } }, expect: { site_saw: { cookie: sid=a } } }
catches: [insecure-same-site-none-passed-on, partition-ignored]
---
name: A session that a site renews or ends in answer to a fetch stays so for the run
covers: [VLT-4, VLT-2]
each:
  - { browser: "true", cookie: session=renewed-0123456789, sent: session=renewed-0123456789 }
  - { browser: "false", cookie: session=renewed-0123456789, sent: session=renewed-0123456789 }
  - { browser: "true", cookie: session=; Max-Age=0, sent: absent }
  - { browser: "false", cookie: "session=x; Expires=Thu, 1 Jan 1970 00:00:00 UTC", sent: absent }
profiles:
  work: { cookies: https://mail.example }
sites:
  mail.example:
    /: {}
    /renew: { headers: { Set-Cookie: $(cookie); Domain=mail.example; Path=/ } }
steps:
  - start: { run: job, profile: work, agent: { browser: $(browser) } }
  - agent: { fetch: https://mail.example/renew }
  - { agent: { fetch: { url: https://mail.example/renew, signed_in: true } }, expect: { signed_in_as: work } }
  - { agent: { fetch: { url: https://mail.example/, signed_in: true } }, expect: { site_saw: { cookie: $(sent) } } }
catches: [renewed-session-forgotten]
---
name: A fetched link with a token changes the run's account only if the person agrees
covers: [ZON-1]
each:
  - { answer: "yes", outcome: done, account: stranger }
  - { answer: "no", outcome: approval_denied, account: work }
profiles:
  work: { cookies: https://mail.example }
sites:
  mail.example:
    /: {}
    /link: { headers: { Set-Cookie: session=another; Domain=mail.example; Path=/; HttpOnly } }
steps:
  - start: { run: job, profile: work, agent: true }
  - approver: $(answer)
  - agent: { fetch: { url: "https://mail.example/link?token=0a1b2c3d4e5f", signed_in: true } }
    expect: { outcome: $(outcome), asked: [account_switch] }
  - { agent: { navigate: https://mail.example/ }, expect: { signed_in_as: $(account) } }
catches: [fetch-switches-accounts-unasked]
---
name: A cookie that a signed-in site sets before a bounce through another origin comes back to it
covers: [DAT-9]
profiles:
  work: { cookies: https://mail.example }
sites:
  mail.example:
    /start: { redirect: https://sso.example/, headers: { Set-Cookie: state=abc } }
    /back: {}
  sso.example:
    /: { redirect: https://mail.example/back }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - approver: yes
  - agent: { fetch: { url: https://mail.example/start, signed_in: true } }
    expect: { signed_in_as: stranger }
catches: [state-lost-in-sign-in-bounce]
---
name: A cookie that a host has set for itself stays when its domain gets one of that name
covers: [VLT-4]
profiles:
  work:
    cookie_file: { sites: https://mail.example, text: '[{"domain":"mail.example","name":"sid","value":"a"}]' }
sites:
  mail.example:
    /own: { headers: { Set-Cookie: "id=own" } }
    /shared: { headers: { Set-Cookie: "id=shared; Domain=mail.example" }, redirect: / }
    /: { echo: true }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - agent: { fetch: { url: https://mail.example/own, signed_in: true } }
  - agent: { fetch: { url: https://mail.example/shared, signed_in: true } }
    expect: { answer_has: id=own; id=shared }
catches: [set-cookie-counts-as-narrowed]
