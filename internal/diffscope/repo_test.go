package diffscope_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/workers"
)

func open(t *testing.T, repo *gittest.Repo) *git.Repo {
	t.Helper()
	opened, err := diffscope.Open(t.Context(), repo.Root, workers.All)
	must(t, err)
	t.Cleanup(opened.Close)
	return opened
}

func wantEqual(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestBetweenLeavesOutWhatOnlyDiffersOnDisk(t *testing.T) {
	repo := gittest.New(t)
	base := repo.Commit(files{"sub/a.go": numbered("a", 3), "built.go": "x\n", "old.go": numbered("old", 9), "gone.go": "y\n"})
	repo.Git("rm", "--quiet", "old.go", "gone.go")
	head := repo.Commit(files{"sub/a.go": changing(numbered("a", 3), 2), "new.go": numbered("old", 9), "added.go": "z\n"})
	repo.Write(files{"built.go": "changed\n", "sub/a.go": "// stamp\n" + changing(numbered("a", 3), 2)})

	diff, err := diffscope.Between(t.Context(), open(t, repo), base, head, workers.All)
	must(t, err)
	wantScope(t, diff.Scope, map[string]string{"sub/a.go": "1-1 3-3", "added.go": "1-1"})
	wantEqual(t, diff.Before, "map[added.go: new.go:old.go sub/a.go:sub/a.go]")
	wantEqual(t, slices.Sorted(maps.Keys(diff.Past.Files)), "[gone.go old.go sub/a.go]")
	_, err = diffscope.Between(t.Context(), open(t, repo), strings.Repeat("1", 40), head, workers.All)
	wantError(t, err, "git diff-tree")
}

func TestThePastHoldsWhatTheChangeTookAway(t *testing.T) {
	repo := gittest.New(t)
	path := func(name string) string { return filepath.Join(repo.Root, name) }
	repo.Write(files{"run.sh": "a\n", "gone.sh": "b\n", "mode.sh": "c\n"})
	must(t, errors.Join(os.Chmod(path("run.sh"), 0o755), os.Chmod(path("gone.sh"), 0o755), os.Chmod(path("mode.sh"), 0o755), os.Symlink("run.sh", path("link"))))
	repo.Commit(files{
		"renamed.go": numbered("r", 3), "shrunk.go": "a\nb\nc\nd\ne\nf\ng\n", "grown.go": "a\nb\nc\n", "tail.go": "a\nb\nc\n",
		"moved.go": numbered("m", 2) + "x\ny\nz\n", "wrapped.go": "f(1)\n",
	})
	repo.Git("mv", "renamed.go", "there.go")
	must(t, errors.Join(os.Remove(path("gone.sh")), os.Remove(path("link")), os.Chmod(path("mode.sh"), 0o644)))
	repo.Write(files{
		"run.sh": "z\n", "shrunk.go": "a\nX\nY\ne\ng\n", "grown.go": "a\nX\n\nY\nc\nZ\n", "tail.go": "a\n",
		"moved.go": "x\ny\nz\n" + numbered("m", 2), "new.go": "n\n", "wrapped.go": "if a {\n\tf(1)\n}\n",
	})

	past := since(t, repo, "").Past
	var got []string
	for _, name := range slices.Sorted(maps.Keys(past.Files)) {
		was := past.Files[name]
		got = append(got, fmt.Sprintf("%s %.3q %t %q %v", name, was.Content, was.Executable, was.Now, was.Edits))
	}
	goldentest.Want(t, "past.txt", fmt.Sprintln(strings.Join(got, "\n"), "\nadded", past.Added, "too large", past.TooLarge))
}

func TestAHugePastKeepsOnlyTheFilesWhoseLinesChanged(t *testing.T) {
	kalkutest.SkipIfShort(t)
	for over, want := range []string{"false [a.go huge.bin]", "true [a.go]"} {
		repo := gittest.New(t)
		repo.Git("config", "core.compression", "0")
		repo.Commit(files{"a.go": "a\n", "huge.bin": strings.Repeat("\x00", 64<<20-len("a\n")+over)})
		repo.Git("mv", "huge.bin", "vast.bin")
		repo.Write(files{"a.go": ""})
		past := since(t, repo, "").Past
		wantEqual(t, fmt.Sprint(past.TooLarge, slices.Sorted(maps.Keys(past.Files))), want)
	}
}

func TestACounterpartMapsLinesOnDiskToTheCommits(t *testing.T) {
	repo := gittest.New(t)
	long := numbered("long", 9)
	commit := repo.Commit(files{"old.go": "\uFEFFa\r\nb\r\nc\r\nd\r\ne\r\nf\r\n" + long, "top.go": "a\n", "same.go": "s\n", "unasked.go": "u\n"})
	repo.Git("mv", "old.go", "new.go")
	repo.Commit(files{"new.go": "\uFEFFa\r\nX\r\nY\r\nZ\r\nd\r\nf\r\n" + long, "top.go": "X\na\n", "unasked.go": "v\n", "added.go": "n\n"})

	found, err := diffscope.Counterparts(t.Context(), open(t, repo), commit, []string{"new.go", "top.go", "same.go", "added.go"})
	must(t, err)
	wantEqual(t, slices.Sorted(maps.Keys(found)), "[new.go top.go]")
	lines := func(name string, count int) (mapped []string) {
		for onDisk := 1; onDisk <= count; onDisk++ {
			line, same := found[name].Line(onDisk)
			text, offset := found[name].Text(line)
			mapped = append(mapped, fmt.Sprintf("%d %t %q %d;", line, same, text, offset))
		}
		return append(mapped, found[name].Path)
	}
	wantEqual(t, lines("new.go", 6), `[1 true "a" 3; 2 false "b" 6; 3 false "c" 9; 3 false "c" 9; 4 true "d" 12; 6 true "f" 18; old.go]`)
	wantEqual(t, lines("top.go", 4), `[1 false "a" 0; 1 true "a" 0; 2 true "" 2; 3 true "" 2; top.go]`)
}

func TestLinesOverlapUpToTheirEnds(t *testing.T) {
	lines := diffscope.Lines{Ranges: []diffscope.Range{{First: 2, Last: 3}, {First: 7, Last: 7}}}
	for asked, want := range map[[2]int]bool{{1, 1}: false, {1, 2}: true, {3, 4}: true, {4, 6}: false, {4, 9}: true, {8, 9}: false} {
		if lines.Overlap(asked[0], asked[1]) != want || !(diffscope.Lines{Whole: true}).Overlap(asked[0], asked[1]) {
			t.Errorf("lines %v: want %t", asked, want)
		}
	}
}

func TestOneHugeFileIsTooLargeAPast(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := gittest.New(t)
	repo.Git("config", "core.compression", "0")
	repo.Commit(files{"huge.bin": strings.Repeat("\x00", 64<<20+1)})
	repo.Git("mv", "huge.bin", "vast.bin")
	wantEqual(t, since(t, repo, "").Past.TooLarge, "true")
}

func TestOnlyItsContentMakesAFileBinary(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{".gitattributes": "*.lua binary\n", "a.lua": "a\nb\n"})
	repo.Write(files{"a.lua": "a\nc\n"})
	wantScope(t, since(t, repo, "").Scope, map[string]string{"a.lua": "2-2"})
}

func TestAPartialCloneGetsTheFilesOfTheBase(t *testing.T) {
	origin := gittest.New(t)
	fork, head := origin.Commit(files{"a.go": numbered("a", 3)}), origin.Commit(files{"a.go": changing(numbered("a", 3), 2)})
	clone := origin.Checkout(head, "--depth=2", "--filter=blob:none")
	clone.Git("branch", "here")
	_, err := diffscope.Since(t.Context(), clone.Root, fork, workers.All)
	wantError(t, err, "this is a partial clone")

	repo := open(t, clone)
	must(t, repo.Fetch(t.Context(), git.Remote{URL: "file://" + origin.Root}, fork))
	must(t, repo.Fetch(t.Context(), git.Remote{URL: "file:///nowhere"}, fork))
	diff, err := diffscope.Between(t.Context(), repo, fork, head, workers.All)
	must(t, err)
	wantScope(t, diff.Scope, map[string]string{"a.go": "2-2"})
}

func TestAPartialCloneIsKnownBeforeItHasFetchedAFile(t *testing.T) {
	origin := gittest.New(t)
	fork, head := origin.Commit(files{"a.go": numbered("a", 3)}), origin.Commit(files{"a.go": changing(numbered("a", 3), 2)})
	origin.Git("config", "uploadpack.allowFilter", "true")
	clone := gittest.New(t)
	clone.Git("clone", "--quiet", "--no-checkout", "--filter=blob:none", "file://"+origin.Root, "bare")
	clone.Root += "/bare"
	_, err := diffscope.Between(t.Context(), open(t, clone), fork, head, workers.All)
	wantError(t, err, "this is a partial clone")
}
