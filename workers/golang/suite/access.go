package suite

import (
	"bytes"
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
	// Writes is a file that the test opened and that has changed or gone since, a change of folder, or a child process.
	Writes
	// WritesOutside is a file beyond the tree and TMPDIR that the test opened and that has changed since.
	WritesOutside
	// Code is a source file or a program, through which the project's code could run without its probes.
	Code

	unknown = Env | Files | Outside | Writes | Code
)

// readAccesses reads the log that the testing package keeps for the go command's cache of results.
// The log is written when the tests are over, so nothing is known of a process that died.
func readAccesses(log string, entries []shm.Entry, dir, tree string, began time.Time) ([]Access, error) {
	content, err := os.ReadFile(log)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	accesses := make([]Access, len(entries))
	for test := range accesses {
		accesses[test] = unknown
	}
	marked := func(name, mark string) (int, bool) {
		number, found := strings.CutPrefix(name, mark)
		test, err := strconv.Atoi(number)
		return test, found && err == nil && test >= 0 && test < len(entries)
	}
	running, ended, files := map[int]Access{}, map[int]Access{}, map[[2]string]Access{}
	var own []string
	for line := range strings.Lines(string(content)) {
		verb, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if test, ok := marked(name, shm.BeginMark); ok {
			running[test] = ended[test] // TestMain may run a test twice.
			continue
		}
		if test, ok := marked(name, shm.EndMark); ok {
			ended[test] = running[test] | ofEntry(entries[test])
			accesses[test] = ended[test]
			delete(running, test)
			continue
		}
		access := Env
		if verb != "getenv" {
			if own == nil {
				own = []string{resolve(tree), resolve(os.TempDir())}
			}
			if !filepath.IsAbs(name) {
				name = filepath.Join(dir, name)
			}
			key := [2]string{verb, name}
			if _, known := files[key]; !known {
				files[key] = ofFile(verb, name, own, began)
			}
			if access = files[key]; verb == "chdir" {
				dir = name
			}
		}
		for test := range running {
			running[test] |= access
		}
	}
	return accesses, nil
}

func ofEntry(entry shm.Entry) (access Access) {
	if entry.Spawned {
		return unknown
	}
	if entry.UsedOutside {
		access |= Files | Outside
	}
	if entry.Env != 0 {
		access |= Env
	}
	return access
}

func ofFile(verb, name string, own []string, began time.Time) Access {
	if name == os.DevNull {
		return 0
	}
	access, target := Files|Outside, resolve(name)
	for _, dir := range own {
		if target == dir || strings.HasPrefix(target, dir+"/") {
			access = Files
		}
	}
	if verb != "open" {
		if verb == "chdir" {
			access |= Writes
		}
		return access
	}
	info, err := os.Stat(name)
	// Starting a program counts as opening it.
	if strings.HasSuffix(name, ".go") || err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && isProgram(name) {
		access |= Code
	}
	switch {
	case err != nil || !info.Mode().IsRegular():
		access |= Writes
	case info.ModTime().After(began.Add(-2 * time.Second)): // Some file systems count in whole seconds.
		access |= Writes
		// The kernel's own files always look new.
		if access&Outside != 0 && !strings.HasPrefix(target, "/proc/") && !strings.HasPrefix(target, "/sys/") {
			access |= WritesOutside
		}
	}
	return access
}

// isProgram tells a script or a binary from text with the same mode, as /etc/hosts has in some containers.
func isProgram(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return true
	}
	defer file.Close()
	head := make([]byte, 64)
	n, _ := file.Read(head) // A file that gives nothing cannot be started.
	return bytes.HasPrefix(head, []byte("#!")) || bytes.IndexByte(head[:n], 0) >= 0
}

// resolve follows the links in as much of a path as exists.
func resolve(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	if dir := filepath.Dir(name); dir != name {
		return filepath.Join(resolve(dir), filepath.Base(name))
	}
	return name
}
