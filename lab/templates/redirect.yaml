name: A redirect cannot lead to a private host
covers: [DST-10, DST-7]
dns:
  # A public address comes first, and one private address must still refuse the name.
  inside.example: [public, lan]
sites:
  shop.example:
    /go: { redirect: http://inside.example/admin }
steps:
  # `browse` follows redirects, as a browser does.
  - browse: http://shop.example/go
    expect:
      loaded:
        http://shop.example/go: { status: 302 }
        http://inside.example/admin: { refused: private_destination }
catches: [first-address-only]
