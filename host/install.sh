#!/usr/bin/env bash
# Puts the Action's program in the runner's temporary directory, and names it in the output "program".
# A release has release.sums beside this file: one line of "SHA-256  URL" for each platform.
set -euo pipefail

fail() {
  echo "::error title=kalku::$1"
  exit 2
}

here=$(cd "$(dirname "$0")" && pwd)
case $(uname -sm) in
  "Linux x86_64") platform=linux-amd64 ;;
  "Linux aarch64") platform=linux-arm64 ;;
  "Darwin x86_64") platform=darwin-amd64 ;;
  "Darwin arm64") platform=darwin-arm64 ;;
  *) fail "kalku runs on Linux and macOS, on x86-64 and arm64; this runner is $(uname -sm)" ;;
esac
program=$(mktemp -d "$RUNNER_TEMP/kalku.XXXXXX")/kalku-action

if [[ -f $here/release.sums ]]; then
  read -r sum url < <(grep -e "-$platform\$" "$here/release.sums") || fail "this release has no program for $platform"
  curl --fail --silent --show-error --location --retry 3 --max-time 600 --output "$program" "$url" || fail "cannot download $url"
  found=$(sha256sum "$program" 2>/dev/null || shasum -a 256 "$program")
  [[ $found == "$sum "* ]] || fail "$url does not have the sum that the release records, so it was not run"
  chmod +x "$program"
else
  command -v go >/dev/null || fail "building kalku from a branch needs Go; add actions/setup-go, or use a release"
  # The job's Go settings are meant for its own project.
  GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-buildvcs=false GOOS='' GOARCH='' CGO_ENABLED=0 \
    go build -C "$here/.." -o "$program" ./cmd/action || fail "cannot build kalku; the compiler's message is above"
fi
echo "program=$program" >>"$GITHUB_OUTPUT"
