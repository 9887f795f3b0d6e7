package reni

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// copies runs a script in a new folder that holds the checkout "shop", and returns the trees of two workers.
func copies(t *testing.T, script string) (origin Origin, lead, follower *Tree) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("TMPDIR", t.TempDir())
	shell(t, home, "mkdir -p shop/data; echo mine >shop/data/notes; "+script)
	origin, err := Inspect(t.Context(), filepath.Join(home, "shop"), func(dir string) bool { return filepath.Base(dir) == "out" })
	must(t, err)
	r, err := Open(origin.Root)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	lead, err = r.Lead(t.Context(), origin)
	must(t, err)
	must(t, r.Seal(t.Context(), lead))
	follower, err = r.Follower(t.Context(), 2)
	must(t, err)
	t.Cleanup(lead.Close)
	t.Cleanup(follower.Close)
	return origin, lead, follower
}

func TestNoLinkLeadsBackIntoTheCheckout(t *testing.T) {
	for name, c := range map[string]struct{ script, through string }{
		"relative":             {`ln -s data shop/l`, "l/notes"},
		"absolute":             {`ln -s "$PWD/shop/data" shop/l`, "l/notes"},
		"out and in again":     {`ln -s ../shop/data shop/l`, "l/notes"},
		"through another name": {`ln -s shop alias; ln -s "$PWD/alias/data" shop/l`, "l/notes"},
		"through a far link":   {`ln -s shop/data/notes far; ln -s ../far shop/l`, "l"},
		"to the folder above":  {`ln -s .. shop/l`, "l/shop/data/notes"},
		"from a linked folder": {`mkdir -p far/a; ln -s "$PWD/shop/data" far/a/back; ln -s .. far/up; ln -s ../far shop/l`, "l/a/back/notes"},
		"to a missing file":    {`ln -s shop alias; ln -s "$PWD/alias/data/new" shop/l; ln -s loop loop; ln -s ../loop shop/loop`, "l"},
	} {
		t.Run(name, func(t *testing.T) {
			origin, lead, follower := copies(t, c.script)
			for _, tree := range []*Tree{lead, follower} {
				shell(t, tree.Path, `echo "$PWD" >`+c.through+`; grep -rqF "$PWD" data`)
			}
			if got := shell(t, origin.Root, "cat data/*"); got != "mine" {
				t.Errorf("the checkout holds %q", got)
			}
		})
	}
}

func TestALinkOutOfTheCheckoutLeadsWhereItDidAndIsListed(t *testing.T) {
	origin, lead, follower := copies(t, "mkdir far; echo far >far/file; ln -s ../far shop/l")
	if got := shell(t, follower.Path, "cat l/file"); got != "far" || !slices.Equal(lead.OutsideLinks, []string{filepath.Join(origin.Root, "../far")}) {
		t.Errorf("read %q, and listed %q", got, lead.OutsideLinks)
	}
}

func TestWhateverATestDoesToItsTreeIsUndone(t *testing.T) {
	const describe = `find . -printf '%p %y %m\n' | sort; cat data/notes`
	for _, script := range []string{
		"echo new >file", "rm -r data", "chmod 500 data", "rm data/notes; mkdir data/notes", "rm -r data; ln -s / data",
		"cp -p data/notes ../was; echo ours >data/notes; touch -r ../was data/notes",
	} {
		_, _, tree := copies(t, "")
		before := shell(t, tree.Path, describe)
		// A change in the clock tick of the copy would have the copy's time.
		time.Sleep(20 * time.Millisecond)
		shell(t, tree.Path, script)
		_, err := tree.Restore(t.Context())
		must(t, err)
		if after := shell(t, tree.Path, describe); after != before {
			t.Errorf("after %s:\n%s", script, after)
		}
	}
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	origin, _, _ := copies(t, "")
	before, err := origin.Stamp(t.Context())
	must(t, err)
	time.Sleep(20 * time.Millisecond)
	shell(t, origin.Root, "cp -p data/notes ../was; echo ours >data/notes; touch -r ../was data/notes")
	after, err := origin.Stamp(t.Context())
	must(t, err)
	if edited, only := after.EditedSince(before); !only || !slices.Equal(edited, []string{"data/notes"}) {
		t.Errorf("edited %q, and nothing else: %v", edited, only)
	}
}

func TestOnlyWhatIsCopiedHasAPlaceInTheCopy(t *testing.T) {
	origin, _, _ := copies(t, "mkdir shop/out; ln -s shop alias")
	for path, want := range map[string]string{"": "/copy", "data/new": "/copy/data/new", "../alias/data": "/copy/data", "out/a": "", "../shops": ""} {
		if got := origin.InCopy("/copy", filepath.Join(origin.Root, path)); got != want {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func TestATemporaryFolderIsEmptiedOrMadeAgain(t *testing.T) {
	for _, script := range []string{"mkdir -p tmp/a/b; chmod 0 tmp/a tmp", "rmdir tmp", "rmdir tmp; ln -s kept tmp"} {
		dir := t.TempDir()
		shell(t, dir, "mkdir tmp kept; touch kept/file; "+script)
		must(t, Empty(filepath.Join(dir, "tmp")))
		if got := shell(t, dir, "find kept/file tmp; touch tmp/new"); got != "kept/file\ntmp" {
			t.Errorf("after %s: %s", script, got)
		}
	}
}

func TestTwoRunsGetTwoWorkspacesAndLeaveNone(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	first, err := Open("/shop")
	must(t, err)
	second, err := Open("/shop")
	must(t, err)
	must(t, first.Close())
	must(t, second.Close())
	if left, _ := os.ReadDir(os.TempDir()); first.dir == second.dir || len(left) > 0 {
		t.Errorf("they had %s and %s, and left %v", first.dir, second.dir, left)
	}
}

func TestATemporaryDirectoryThatCannotServeIsNamed(t *testing.T) {
	defer func() { flock = syscall.Flock }()
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, fs.ModePerm))
	for temp, failure := range map[string]error{"/no/such/folder": nil, file: nil, t.TempDir(): syscall.ENOLCK, t.TempDir(): syscall.EWOULDBLOCK} {
		t.Setenv("TMPDIR", temp)
		flock = func(int, int) error { return failure }
		if _, err := Open("/shop"); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
			t.Errorf("%s, %v: got %v", temp, failure, err)
		}
	}
}

func TestASparseFileTakesNoRoomInACopy(t *testing.T) {
	origin, _, follower := copies(t, "cd shop; truncate -s 32M disk.img; echo middle >>disk.img; truncate -s 64M disk.img")
	if got := shell(t, follower.Path, "cmp disk.img '"+origin.Root+"/disk.img' && test $(du -k disk.img | cut -f1) -lt 8192 && echo same"); !strings.Contains(got, "same") {
		t.Errorf("the copy differs, or is filled in: %s", got)
	}
}
