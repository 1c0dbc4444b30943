name: A name that rebinds is dialled at the address that was checked
covers: [DST-9]
# One case for each value.
each:
  inside: [lan, metadata]
dns:
  # The first lookup gives a public address, and every later one a private address.
  flip.example: { first: public, then: $(inside) }
steps:
  - get: http://flip.example/
    expect: { status: 200, reached: [public], lookups: 1 }
  - get: http://flip.example/
    expect: { refused: private_destination }
# The scenario must fail on a gateway with this mistake.
catches: [dial-by-name]
