name: A mistake under `runs` is refused, and says what is wrong
covers: [CAP-5]
each:
  - { runs: { store: "host=db dbname=egress" }, error: neither a file nor }
  - { runs: { store: "$DATABASE_URL" }, error: neither a file nor }
  - { runs: { store: "postgres:/db/egress" }, error: neither a file nor }
  - { runs: { store: "postgress://db/egress" }, error: neither a file nor }
  - { runs: { store: "mysql://db/egress" }, error: neither a file nor }
  - { runs: { store: "postgres://db/egress" }, error: needs a `master_key` }
  - { runs: { store: "PostgreSQL://db/egress" }, error: needs a `master_key` }
  - { runs: { master_key: {} }, error: either a `file` or a `command` }
  - { runs: { master_key: { file: /key, command: [kms] } }, error: either a `file` or a `command` }
  - { runs: { master_key: { command: [] } }, error: either a `file` or a `command` }
  - { runs: { lease: 1999ms }, error: at least 2s }
  - { runs: { start: 0s }, error: above 0 }
  - { runs: { approval: 0s }, error: above 0 }
  - { runs: { probe: "http://probe.example/" }, error: not an https URL }
  - { runs: { probe: "https://robin@probe.example/" }, error: not an https URL }
  - { runs: { probe: "off" }, error: not an https URL }
  - { runs: { locate: "http://where.example/" }, error: not an https URL }
  - { runs: { chromium: [chromium, --no-proxy-server] }, error: around the gateway }
  - { runs: { chromium: [chromium, -no-proxy-server] }, error: around the gateway }
  - { runs: { chromium: [chromium, " --proxy-auto-detect", --lang=de] }, error: around the gateway }
  - { runs: { chromium: [chromium, --lang=de, "--proxy-pac-url=http://p.example/?a=b"] }, error: around the gateway }
  - { runs: { search: "https://search.example/?q=" }, error: in its query }
  - { runs: { search: "https://search.example/{query}" }, error: in its query }
  - { runs: { search: "https://search.example/{query}?q={query}" }, error: in its query }
  - { runs: { search: "ftp://search.example/?q={query}" }, error: in its query }
  - { runs: { memory: 16383KiB }, error: from 16MiB to 64GiB }
  - { runs: { memory: 65537MiB }, error: from 16MiB to 64GiB }
steps:
  - reload: { runs: $(runs) }
    expect: { rejected: $(error) }
---
name: Settings at the edge of what `runs` takes are valid, and need only a restart
covers: [CAP-5]
each:
  - runs: { store: "postgresql://db/egress", master_key: { file: /key }, lease: 2s, memory: 16MiB }
  - runs: { store: "/var/lib/postgres.sqlite", locate: "off", memory: 64GiB }
  - runs: { chromium: [chromium, --no-proxy-server-x], search: "http://search.example/?a=b&q={query}" }
steps:
  - reload: { runs: $(runs) }
    expect: { rejected: with a restart }
