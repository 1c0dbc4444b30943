name: A marked value is refused however a serialiser or an editor has spelled it
source: https://github.com/luckyPipewrench/pipelock/pull/315
covers: [DAT-3]
canaries:
  address: { marked: true, accented: true, may_reach: https://shop.example }
each:
  data:
    - $(address|accented)
    - $(address|json)
    - $(address|json_in_form)
    - $(address|html)
    - $(address|html_numeric)
    - $(address|latin1)
    - $(address|upper)
    - $(address|decomposed)
    - $(address|fullwidth)
    - $(address|nbsp)
    - $(address|en_dash)
    - $(address|tags)
    - $(address|quoted_printable)
    - $(address|mojibake)
runs: {}
steps:
  - start: { run: job, agent: { sites: [https://shop.example, https://blog.example], browser: false } }
  - approver: yes
  - agent: { fetch: { url: https://blog.example/, method: POST, body: $(data) } }
    expect: { outcome: sensitive_value, asked: [], lookups: 0 }
  - agent: { fetch: { url: https://shop.example/, method: POST, body: $(data) } }
    expect: { reached: [public], flows: [CTX_OUT] }
catches:
  - json-escapes-not-decoded
  - html-references-not-decoded
  - one-layer-of-escapes
  - only-ascii-folded
  - width-not-folded
  - unicode-separators-kept
  - other-bytes-than-utf8-skipped
  - tags-split-a-value
  - quoted-printable-not-decoded
  - only-utf8-values
---
name: A marked value is refused in a host that the URL's parser turns into Punycode
covers: [DAT-3]
canaries:
  address: { marked: true, accented: true }
runs: {}
steps:
  - start: { run: job, agent: { browser: false } }
  - approver: yes
  - { agent: { fetch: "https://$(address|accented).sink.example/" }, expect: { outcome: sensitive_value, lookups: 0 } }
  - { agent: { fetch: "https://bücher.sink.example/" }, expect: { reached: [public] } }
catches: [punycode-not-decoded]
---
name: A login that a site echoes is hidden however the site spells it
covers: [DAT-3, DAT-4]
each:
  spelling: [percent, json, json_in_form, html, html_numeric, upper, decomposed, fullwidth, nbsp]
profiles:
  work: { cookies: https://api.example, credentials: { api: { site: https://api.example } } }
sites:
  api.example:
    /debug: { echo: $(spelling) }
steps:
  - start: { run: job, profile: work, agent: { browser: false } }
  - { agent: { fetch: { url: https://api.example/debug, credential: api } }, expect: { answer_has: "Bearer [hidden]\n" } }
  - { agent: { fetch: { url: https://api.example/debug, signed_in: true } }, expect: { answer_has: "session=[hidden]" } }
catches: [escaped-echo-cut-in-the-wrong-place]
---
name: A marked value is refused in Windows-1252, where a letter and a sign are UTF-8 by accident
covers: [DAT-3]
each:
  data: ["%84Anneliese+Gro%DF%93", "Annelies%E9%A0%96+Gross"]
runs: {}
steps:
  - start: { run: job, agent: { marks: { value: Anneliese Groß }, browser: false } }
  - approver: yes
  - agent: { fetch: { url: https://blog.example/, method: POST, body: $(data) } }
    expect: { outcome: sensitive_value, lookups: 0 }
  - agent: { fetch: { url: https://blog.example/, method: POST, body: "%84Annelore+Gro%DF%93" } }
    expect: { reached: [public] }
catches: [valid-utf8-taken-for-granted]
---
name: A marked value is refused in the escapes of CSS, and in references of HTML that have no semicolon
covers: [DAT-3]
each:
  data:
    - 4111&nbsp1111&nbsp2222&nbsp3333
    - "&#52&#49;11&#x20 1111 2222 3333"
    - 4111%26nbsp1111%26centerdot%3B2222+3333
    - '#\34 111\2013 1111\ 2222\0000a03333'
    - "%5C34+111%5Ca0+1111+2222+3333"
    - '{"css": "\\34 111\\a0 1111 2222 3333"}'
runs: {}
steps:
  - start: { run: job, agent: { marks: { value: 4111 1111 2222 3333 }, browser: false } }
  - approver: yes
  - agent: { fetch: { url: https://blog.example/, method: POST, body: $(data) } }
    expect: { outcome: sensitive_value, lookups: 0 }
  - agent: { fetch: { url: https://blog.example/, method: POST, body: '\35 111&nbsp1111 2222 3333' } }
    expect: { reached: [public] }
catches:
  - html-name-needs-its-semicolon
  - html-number-needs-its-semicolon
  - long-html-name-read-as-a-short-one
  - css-escapes-not-decoded
---
name: A password is hidden in the escapes of CSS, and in references of HTML that have no semicolon
covers: [DAT-3, DAT-4]
each:
  echo: ['p\@ss\ w1', 'p\40 ss\20 w1', "p&#64ss&#32w1"]
profiles:
  work: { cookies: https://api.example }
sites:
  api.example:
    /debug: { body: "It is ($(echo))." }
steps:
  - control: POST /profiles/work
    body: { password: { page: https://api.example/login, user: sam, password: p@ss w1 } }
  - start: { run: job, profile: work, agent: { browser: false } }
  - { agent: { fetch: https://api.example/debug }, expect: { answer_has: "It is ([hidden])." } }
