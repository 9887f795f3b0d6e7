package suite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kalku/action/workers/golang/inject/shm"
)

// Access is a set of things outside its process's memory that a test was seen to touch.
type Access uint8

// The kinds of access.
const (
	// Env is reading a variable of the environment, or leaving one changed.
	Env Access = 1 << iota
	// Files is any use of a file, or a child process.
	Files
	// Outside is a file beyond the tree and TMPDIR, or a child process, which might use one.
	Outside
	// Writes is a file that it opened and that has changed or gone since, a change of folder, or a child's write to disk.
	Writes

	unknown = Env | Files | Outside | Writes
)

// readAccesses reads the log that the testing package keeps for the go command's cache of results.
// It is written when the tests are over, so of a process that died nothing is known.
func (r *Report) readAccesses(log, dir, tree string, began time.Time) error {
	content, err := os.ReadFile(log)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.Accesses = make([]Access, len(r.Entries))
	for test := range r.Accesses {
		r.Accesses[test] = unknown
	}
	running := map[int]Access{}
	for line := range strings.Lines(string(content)) {
		verb, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if test, ok := r.marked(name, shm.BeginMark); ok {
			running[test] = 0
			continue
		}
		if test, ok := r.marked(name, shm.EndMark); ok {
			r.Accesses[test] = running[test] | ofEntry(r.Entries[test])
			delete(running, test)
			continue
		}
		access := Env
		if verb != "getenv" {
			if !filepath.IsAbs(name) {
				name = filepath.Join(dir, name)
			}
			access = ofFile(name, tree)
			if verb == "chdir" || verb == "open" && access != 0 && changedSince(name, began) {
				access |= Writes
			}
			if verb == "chdir" {
				dir = name
			}
		}
		for test := range running {
			running[test] |= access
		}
	}
	return nil
}

func (r *Report) marked(name, mark string) (int, bool) {
	number, found := strings.CutPrefix(name, mark)
	test, err := strconv.Atoi(number)
	return test, found && err == nil && test >= 0 && test < len(r.Entries)
}

func ofEntry(entry shm.Entry) Access {
	switch {
	case entry.ChildWrote:
		return unknown
	case entry.Spawned:
		return Env | Files | Outside
	case entry.Env != 0:
		return Env
	}
	return 0
}

func changedSince(name string, began time.Time) bool {
	info, err := os.Stat(name)
	// Some file systems count in whole seconds.
	return err != nil || !info.Mode().IsRegular() || info.ModTime().After(began.Add(-2*time.Second))
}

func ofFile(name, tree string) Access {
	if name == os.DevNull {
		return 0
	}
	for _, own := range []string{tree, os.TempDir()} {
		if below, err := filepath.Rel(own, name); err == nil && filepath.IsLocal(below) {
			return Files
		}
	}
	return Files | Outside
}
