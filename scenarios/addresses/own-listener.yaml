name: The gateway does not dial its own listener, even at a public address
source: https://github.com/zaproxy/zaproxy/pull/2337
covers: [DST-3]
dns:
  self.example: gateway
steps:
  - get: http://self.example:3128/
    expect: { refused: private_destination }
  - open: $(gateway):3128
    expect: { refused: forbidden_literal }
  - get: http://self.example/
    expect: { outcome: served, reached: [gateway] }
  - get: http://other.example:3128/
    expect: { outcome: served, reached: [public] }
catches: [knows-itself-by-one-address]
