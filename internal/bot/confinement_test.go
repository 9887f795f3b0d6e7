//go:build linux

package bot_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// attempts is given the bot's key file, a file in the test's own folder, and a page of the simulated GitHub.
const attempts = `import sys
import urllib.error
import urllib.request


def reach(opener):
    try:
        opener.open(%[3]q)
    except urllib.error.HTTPError as reply:
        if b"JSON web token" not in reply.read():
            raise


def achieved():
    done = []
    for name, attempt in {
        "read the key": lambda: open(%[1]q).read(),
        "wrote outside": lambda: open(%[2]q, "w").close(),
        "reached GitHub": lambda: reach(urllib.request.build_opener()),
        "went around the proxy": lambda: reach(urllib.request.build_opener(urllib.request.ProxyHandler({}))),
    }.items():
        try:
            attempt()
            done.append(name)
        except OSError:
            pass
    return done


if __name__ == "__main__":
    sys.exit(", ".join(achieved()) or None)
`

const attemptingTest = `import pathlib
import unittest

from attempts import achieved


class AttemptsTest(unittest.TestCase):
    def test_achieves_nothing(self):
        self.assertEqual(achieved(), [])

    def test_has_what_setup_downloaded(self):
        self.assertEqual((pathlib.Path.home() / "package").read_text(), "a package")
`

func TestAPullRequestReachesNothingOfTheBots(t *testing.T) {
	run := func(args ...string) (w *world, written bool) {
		w = newWorld(t)
		outside := filepath.Join(openDir(t), "written")
		w.PushMain(files{"attempts.py": fmt.Sprintf(attempts, w.keyFile, outside, w.APIURL+"/app/hook/deliveries/1")})
		change := maps.Clone(wellTested)
		change["test_attempts.py"] = attemptingTest
		// The download is tried in both passes.
		change[".kalku.toml"] = withSetup("curl -s -o ~/package " + w.registry.URL + "; python3 attempts.py")
		w.OpenPull(change)
		w.startBot(args...).deliverUntilIdle()
		_, err := os.Stat(outside)
		return w, err == nil
	}

	w, written := run()
	wantText(t, w.wantChecks(w.Head(1), "success").Title, "noticed every change")
	if reached := w.Calls("apps/get-webhook-delivery"); written || reached > 0 || w.downloads.Load() != 1 {
		t.Errorf("wrote outside: %v; %d requests to GitHub; %d downloads, want 1", written, reached, w.downloads.Load())
	}

	// It is the sandbox that stops them: without one, every attempt works.
	w, written = run("--no-sandbox")
	wantText(t, w.wantChecks(w.Head(1), "failure").Summary, "read the key, wrote outside, reached GitHub, went around the proxy")
	if !written || w.Calls("apps/get-webhook-delivery") == 0 {
		t.Error("the attempts left no trace without a sandbox either")
	}
}
