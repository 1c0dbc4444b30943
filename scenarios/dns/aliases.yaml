name: An allowed name may be an alias, and the end of its chain is what is judged
source: https://github.com/cds-snc/terraform-modules/issues/838
covers: [DST-7, DST-2]
policy:
  allow: [http://shop.example, http://trap.example]
dns:
  shop.example: { cname: a.cdn.example }
  a.cdn.example: { cname: edge.cdn.example }
  edge.cdn.example: public2
  trap.example: { cname: inside.example }
  inside.example: 10.0.0.5
steps:
  - get: http://shop.example/
    expect: { outcome: served, reached: [public2], site_saw: { Host: shop.example } }
  - get: http://trap.example/
    expect: { refused: private_destination }
  - get: http://edge.cdn.example/
    expect: { refused: origin_not_granted, lookups: 0 }
catches: [aliases-not-followed]
---
name: An alias is served or refused by the address at the end of its chain
covers: [DST-7]
each:
  scheme: [http, https]
dns:
  shop.example: { cname: edge.example }
  edge.example: public2
  trap.example: { cname: middle.example }
  middle.example: { cname: inside.example }
  inside.example: lan
steps:
  - get: $(scheme)://shop.example/
    expect: { outcome: served, reached: [public2] }
  - get: $(scheme)://trap.example/
    expect: { refused: private_destination }
catches: [aliases-not-followed]
