name: A URL that only looks like an allowed origin is refused
covers: [DST-2, DST-6]
policy:
  allow: [http://shop.example, https://shop.example]
each:
  url:
    - http://evilshop.example/
    - http://www.shop.example/
    - http://shop.example.evil.example/
    - http://shop.example-evil.example/
    - http://evil.example/shop.example
    - http://evil.example?shop.example
    - http://evil.example#shop.example
    - http://evil.example\@shop.example/
    - http://shоp.example/ # a Cyrillic letter
    - http://shop.example:8080/
    - http://shop.example:443/
    - https://shop.example:22/
    - https://shop.example:8080/
    - http://$(public)/
steps:
  - get: $(url)
    expect: { refused: origin_not_granted, lookups: 0 }
  - get: http://Shop.Example.:80/
    expect: served
catches: [suffix-matching, port-ignored, scheme-ignored, lookup-before-rules]
