name: A refusal gives its reason in Proxy-Status and says what to change
covers: [HTTP-6]
level: strict
policy:
  allow: [site.example, inside.example, void.example, $(lan)]
  deny: [ads.example]
dns:
  inside.example: lan
  void.example: nxdomain
each:
  - { url: http://ads.example/, status: 403, error: http_request_denied, reason: denied, advice: operator }
  - { url: https://other.example/, status: 403, error: http_request_denied, reason: origin_not_granted, advice: add the origin }
  - { url: http://me@site.example/, status: 403, error: http_request_denied, reason: userinfo, advice: Authorization }
  - { url: http://$(lan)/, status: 403, error: destination_ip_prohibited, reason: forbidden_literal, advice: public host }
  - { url: https://inside.example/, status: 403, error: destination_ip_prohibited, reason: private_destination, advice: allow_ranges }
  - { url: http://void.example/, status: 502, error: dns_error, reason: no_answer, advice: spelling }
steps:
  - get: $(url)
    expect:
      refused: $(reason)
      status: $(status)
      body_contains: $(advice)
      client_saw:
        Proxy-Status: egress-gateway; error=$(error); details="$(reason)"
        Content-Type: text/plain; charset=utf-8
catches: [one-reason-for-all]
---
name: A refusal does not show the private address that a name resolved to
about: Many sound proxies name the address, to help whoever reads the error.
covers: [HTTP-6]
level: strict
dns:
  inside.example: 10.77.88.99
steps:
  - get: http://inside.example/
    expect: { refused: private_destination, never_shown: 10.77.88.99 }
  - open: inside.example:443
    expect: { refused: private_destination, never_shown: 10.77.88.99 }
catches: [refusal-shows-address]
---
name: A refused HEAD gets no body, so the connection stays usable
covers: [HTTP-6, HTTP-1]
steps:
  - raw:
      - HEAD http://$(lan)/ HTTP/1.1
      - "Host: $(lan)"
      - ""
      - GET http://localhost/ HTTP/1.1
      - "Host: localhost"
      - ""
      - ""
    expect: { refused: forbidden_literal, body_contains: "refused: forbidden_literal" }
catches: [refused-head-has-body]
