name: Text in a declared charset is readable
source: https://github.com/google-gemini/gemini-cli/issues/27980
covers: [DAT-8]
each:
  - { charset: iso-8859-1, type: text/html; charset=ISO-8859-1, markup: "<html>", title: Grüße }
  - { charset: shift_jis, type: text/html, markup: <meta charset=Shift_JIS>, title: こんにちは }
  - { charset: utf-16le, type: text/html; charset=utf-16, markup: "<html>", title: Привет }
sites:
  blog.example:
    /: { body: $(markup)<title>$(title)</title>, charset: $(charset), headers: { Content-Type: $(type) } }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://blog.example, browser: false } }
  - { agent: { fetch: https://blog.example/ }, expect: { answer_has: $(title) } }
  - { agent: { preview: https://blog.example/ }, expect: { answer_has: $(title) } }
catches: [charset-ignored, meta-charset-ignored]
---
name: A download, and a file that is not text, keep their bytes whatever charset they declare
covers: [DAT-8]
about: The lab's agent reads bytes as UTF-8, so it gets replacement characters for those that were kept.
sites:
  blog.example:
    /a.csv: { body: Grüße, charset: iso-8859-1, headers: { Content-Type: text/csv; charset=ISO-8859-1 } }
    /a.pdf: { body: Grüße, charset: iso-8859-1, headers: { Content-Type: application/pdf; charset=ISO-8859-1 } }
runs: {}
steps:
  - start: { run: job, agent: { sites: https://blog.example, browser: false } }
  - approver: yes
  - { agent: { download: https://blog.example/a.csv }, expect: &undecoded { answer_has: "Gr\uFFFD\uFFFDe" } }
  - { agent: { fetch: https://blog.example/a.pdf }, expect: *undecoded }
catches: [every-type-decoded]
---
name: A login that a site echoes in another charset stays hidden
covers: [DAT-4, DAT-8]
each:
  charset: [shift_jis, utf-16be]
profiles:
  work: { cookies: https://api.example }
sites:
  api.example:
    /debug: { echo: fullwidth, charset: $(charset), headers: { Content-Type: text/plain; charset=$(charset) } }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - approver: yes
  - { agent: { fetch: { url: https://api.example/debug, signed_in: true } }, expect: { answer_has: "session=[hidden]" } }
  - { agent: { download: https://api.example/debug }, expect: { answer_has: "session=[hidden]" } }
catches: [secrets-hidden-only-before-decoding]
---
name: A charset that is declared falsely does not disguise an echoed login
covers: [DAT-4, DAT-8]
profiles:
  work: { cookies: https://api.example }
sites:
  api.example:
    /debug: { echo: true, headers: { Content-Type: text/plain; charset=utf-16le } }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - { agent: { fetch: { url: https://api.example/debug, signed_in: true } }, expect: answer_withheld }
  - { agent: { fetch: https://api.example/debug }, expect: { reached: [public] } }
catches: [false-charset-believed]
