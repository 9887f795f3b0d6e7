// Package goldentest compares a test's output with a file under testdata.
package goldentest

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
)

// Update is set by go test -update.
var Update = flag.Bool("update", false, "rewrite the expected output under testdata")

// Want fails the test unless the named file holds got.
func Want(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *Update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s differs (%v); if that is meant, run with -update. Got:\n%s", path, err, got)
	}
}
