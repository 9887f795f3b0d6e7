# A workflow that shares a whole run of a Go project between three machines, and gates on the merged report.
name: kalku, whole
on:
  schedule:
    - cron: "0 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - run: go install github.com/kalku/action/cmd/kalku@latest
      - id: measure
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # Findings are for the merged report to judge; only a failure to measure fails a shard.
        run: kalku run --all --shard "$SHARD/$SHARDS" --format json --output "$RUNNER_TEMP/shard-$SHARD.json" || test $? = 1
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-*.json

  gate:
    needs: shard
    # A skipped job would count as passed, so this one also runs when a shard has failed.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install github.com/kalku/action/cmd/kalku@latest
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
      - id: merge
        run: kalku merge shard-*.json --format markdown --output "$GITHUB_STEP_SUMMARY"
