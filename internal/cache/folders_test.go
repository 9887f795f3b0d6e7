package cache_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kalku/action/internal/cache"
)

func TestTheKeyOfFoldersFollowsTheirContentAlone(t *testing.T) {
	dir, memo := t.TempDir(), cache.Store{Dir: t.TempDir(), MaxBytes: 1 << 20}
	var last cache.Key
	for _, step := range []struct {
		script  string
		changes bool
	}{
		{"mkdir -p lib/junk far; echo 1 >lib/a; echo 1 >far/b; ln -s ../far lib/far; ln -s . lib/self; mkfifo lib/pipe", true},
		{"touch lib/a; echo 1 >lib/junk/c", false},
		{"cp -p lib/a was; echo 2 >lib/a; touch -r was lib/a", true},
		{"echo 2 >far/b", true},
		{"mv lib/a lib/b", true},
	} {
		shell := exec.CommandContext(t.Context(), "sh", "-ec", step.script)
		shell.Dir = dir
		if err := shell.Run(); err != nil {
			t.Fatal(err)
		}
		key, err := cache.Folders(t.Context(), []string{dir + "/lib", dir + "/missing"}, func(dir string) bool { return filepath.Base(dir) == "junk" }, memo)
		if err != nil || (key != last) != step.changes {
			t.Errorf("%s: changed %v, error %v", step.script, key != last, err)
		}
		last = key
	}
}
