name: CI
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  test:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    # Debian has the programs that the tests need, and the tests make namespaces of their own.
    container: { image: "rust:1.95-trixie", options: --privileged }
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with: { name: results, path: target/results }

  macos:
    if: github.event_name != 'schedule'
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && cargo check --locked

  explore:
    if: github.event_name == 'schedule' || github.ref_type == 'tag'
    runs-on: ubuntu-latest
    container: rust:1.95-trixie
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: cargo build --locked --release -p egress-lab
      - run: |
          mkdir findings
          target/release/egress-lab explore --seconds 1200 --seed $((GITHUB_RUN_NUMBER * 4 + SHARD)) \
            --format json | tee "findings/explored-$SHARD.json"
      - if: always()
        uses: actions/upload-artifact@v4
        with: { name: "explored-${{ matrix.shard }}", path: findings }

  sweep:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    container: rust:1.95-trixie
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: cargo build --locked --release -p egress-lab
      # The scenarios about runs, leases and agents, under another schedule each night.
      - run: |
          mkdir findings
          target/release/egress-lab sweep scenarios/{runs,tunnels,leases,profiles,zones,content,browser} \
            --shard "$SHARD/8" --seed "$GITHUB_RUN_NUMBER" --format json | tee "findings/swept-$SHARD.json"
      - if: always()
        uses: actions/upload-artifact@v4
        with: { name: "swept-${{ matrix.shard }}", path: findings }

  binaries:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        include:
          - { runner: ubuntu-latest, machine: x86_64 }
          - { runner: ubuntu-24.04-arm, machine: aarch64 }
    runs-on: ${{ matrix.runner }}
    env:
      MACHINE: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v4
      # Alpine's Rust links statically, against musl.
      - run: >
          docker run --rm --volume "$PWD:/source" --workdir /source rust:1.95-alpine
          sh -c 'apk add --no-cache musl-dev && cargo build --locked --release && target/release/egress-lab run'
      - run: |
          mkdir dist
          for program in egress-lab egress-gateway; do
            cp "target/release/$program" "dist/$program-$MACHINE-linux"
          done
      - uses: actions/upload-artifact@v4
        with: { name: "binaries-${{ matrix.machine }}", path: dist }

  release:
    needs: [test, explore, binaries]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: actions/download-artifact@v4
        with: { path: target/dist, merge-multiple: true }
      - name: Report, compared with the previous tag's
        run: |
          options=(--snapshots check --accept reports/accepted.yaml --out target/report)
          if previous=$(git describe --tags --abbrev=0 --match 'v*' HEAD^); then
            git show "$previous:reports/report.json" > target/baseline.json
            options+=(--baseline target/baseline.json)
          fi
          for result in target/dist/*.json target/dist/*.log; do
            options+=(--include "$result")
          done
          chmod +x target/dist/egress-*
          target/dist/egress-lab-x86_64-linux report "${options[@]}"
          # The exit status is 0 for an answer of `unknown` too, which only a first release may have.
          [ -z "$previous" ] || jq --exit-status '.can_ship == "yes"' target/report/report.json
      - if: always()
        uses: actions/upload-artifact@v4
        with: { name: report, path: target/report }
      - name: Publish
        run: |
          cp target/dist/egress-* target/report/
          (cd target/report && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file target/report/summary.md \
            target/report/* target/SHA256SUMS
