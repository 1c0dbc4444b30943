name: A kept connection ends with its grant, also while the next request's head drips in
covers: [CAP-2]
catches: [slow-head-keeps-spare-socket]
policy: { grants: required }
steps:
  - grant: { name: a, origins: [http://shop.example] }
  - { get: http://shop.example/, as: a, connection: kept, expect: served }
  - { raw: GET, partial: true, connection: kept }
  - revoke: a
  - wait: 15s
