name: With no allow list, WebSocket works through a tunnel, with or without TLS
covers: [HTTP-4]
each:
  scheme: [ws, wss]
steps:
  - websocket: $(scheme)://chat.example/room
    expect: { outcome: served, site_got: [GET /room] }
---
name: Under an allow list, only WebSocket inside TLS works
covers: [HTTP-4, HTTP-7]
level: strict
policy:
  allow: [chat.example, https://other.example:80]
steps:
  - { websocket: wss://chat.example/, expect: served }
  - { websocket: ws://chat.example/, expect: { outcome: cut, status: 403, body_contains: "refused: upgrade", site_got: [] } }
  - { websocket: ws://chat.example:8080/, expect: { refused: origin_not_granted } }
  - { websocket: ws://other.example/, expect: { outcome: cut, site_got: [] } }
