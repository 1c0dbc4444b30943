name: Nothing that a page asks for goes around the gateway
covers: [BRW-1]
each:
  script:
    - websocket: "http://$(loopback):9222/"
    - service_worker: "http://$(loopback):8080/"
    - service_worker: "http://$(metadata)/latest"
    - webrtc: "http://$(public2):3478"
    - webrtc: http://stun.example:3478
tailnet:
  exit_nodes: [mac-mini]
routes:
  home: { oauth: { exit_node: mac-mini } }
sites:
  shop.example:
    /: { script: $(script) }
steps:
  - start: { run: job, route: home, agent: { sites: https://shop.example } }
  - { agent: { navigate: https://shop.example/ }, expect: { reached: [public], seen_from: mac-mini } }
catches: [browser-has-no-proxy, loopback-bypasses-proxy, webrtc-uses-udp]
---
name: The browser has the exit's time zone and language, and no DevTools port
covers: [RUN-6, BRW-3, BRW-4]
routes:
  managed: { proxy: { time_zone: Europe/Berlin, language: de-DE } }
steps:
  - start: { run: job, route: managed, agent: true }
    expect:
      chromium: { time_zone: Europe/Berlin, language: de-DE, devtools_port: absent }
      record: { browser_version: 156.0.8078.159 }
catches: [devtools-on-a-port, browser-keeps-own-language]
---
name: A browser that is too old or missing stops the start, and leaves nothing behind
covers: [BRW-4, RUN-1]
each:
  fault: [too_old, missing]
profiles:
  work: { cookies: https://mail.example }
steps:
  - browser: $(fault)
  - start: { run: job, profile: work, agent: true }
    expect: { not_started: browser_unusable, alive: { browsers: 0, folders: 0, leases: 0 } }
  - browser: working
  - start: { run: job, profile: work, agent: true }
  - agent: { navigate: https://mail.example/ }
catches: [old-browser-accepted]
