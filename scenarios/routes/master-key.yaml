name: A master key that is gone is not replaced while a secret needs it
covers: [VLT-1]
runs: { master_key: $(source) }
routes: { managed: proxy }
each:
  - source: default
  - source: file
steps:
  - vault: failing
  - { add_route: { second: proxy }, expect: { status: 503 } }
  - vault: working
  - start: { run: job, route: managed }
  - { get: http://shop.example/, expect: served }
  - { get: http://shop.example/, run: job/shortened, expect: { refused: no_route } }
