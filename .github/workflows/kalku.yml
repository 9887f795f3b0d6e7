name: kalku
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  kalku:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Install what the tests need
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          source .ci/lib.sh
          run_each .ci/install.d
          echo "KALKU_TOOLS=$KALKU_TOOLS" >>"$GITHUB_ENV"
          echo "$KALKU_TOOLS/bin" >>"$GITHUB_PATH"
      - uses: ./host
        with:
          budget: 45m
