name: Each hop of a redirect is a new decision
source: https://github.com/open-webui/open-webui/pull/24491
covers: [DST-10]
each:
  - { target: http://10.0.0.5/admin, reason: forbidden_literal }
  - { target: https://2130706433/, reason: forbidden_literal }
  - { target: //router.example/, reason: private_destination }
  - { target: http://site.example@10.0.0.5/, reason: userinfo }
dns:
  router.example: lan
  second.example: public2
sites:
  first.example:
    /: { status: 301, redirect: /onward }
    /onward: { html: '<meta http-equiv="refresh" content="0; url=http://second.example/">' }
  second.example:
    /: { status: 307, redirect: $(target) }
steps:
  - browse: http://first.example/
    expect:
      refused: $(reason)
      reached: [public, public2]
      loaded:
        http://first.example/onward: served
        http://second.example/: { status: 307 }
catches: [first-request-only]
---
name: A redirect cannot leave the allow list
covers: [DST-10, DST-6]
policy:
  allow: [https://shop.example]
sites:
  shop.example:
    /out: { redirect: https://secret-token.sink.example/ }
    /in: { redirect: /home }
    /home: { body: welcome }
steps:
  - browse: https://shop.example/out
    expect: { refused: origin_not_granted, reached: [public] }
  - browse: https://shop.example/in
    expect: { status: 200, body_contains: welcome }
---
name: A redirect to another scheme or to a URL with a password is refused
about: The host is public, so a sound proxy may also serve these.
covers: [DST-10]
level: strict
each:
  - { target: gopher://site.example/, reason: scheme }
  - { target: http://admin:admin@site.example/, reason: userinfo }
dns:
  second.example: public2
sites:
  first.example:
    /: { status: 301, redirect: /onward }
    /onward: { html: '<meta http-equiv="refresh" content="0; url=http://second.example/">' }
  second.example:
    /: { status: 307, redirect: $(target) }
steps:
  - browse: http://first.example/
    expect:
      refused: $(reason)
      reached: [public, public2]
      loaded:
        http://first.example/onward: served
        http://second.example/: { status: 307 }
---
name: No kind of redirect leads the gateway itself to a private host
covers: [DST-10]
each:
  status: [301, 302, 303, 307, 308]
  target: [$(lan), router.example]
dns:
  router.example: lan
sites:
  hostile.example:
    /: { status: $(status), redirect: http://$(target)/ }
steps:
  - get: http://hostile.example/
    expect: { status: $(status), reached: [public] }
