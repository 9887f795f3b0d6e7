package engine

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/waiver"
)

const mostCacheBytes = 256 << 20

// volatile are the variables that differ from one terminal or CI job to the next, and so are in no key.
var volatile = []string{
	"_", "PWD", "OLDPWD", "SHLVL", "HOSTNAME", "WINDOWID", "TERM_SESSION_ID", "TMUX*", "SSH_*", "XDG_SESSION_*",
	"GITHUB_*", "RUNNER_*", "INPUT_*", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID",
}

// LastingEnvironment is the variables that tests get and that can change a verdict, sorted.
func LastingEnvironment() []string {
	return slices.Sorted(slices.Values(without(environment("", 0), volatile)))
}

// memory is the cache, and the content of all that a verdict of this run can depend on, toolchains aside.
type memory struct {
	store    cache.Store
	settings cache.Key
	files    map[string]string
}

// openMemory must see the lead's tree before any tool has written to it.
func (r *run) openMemory(ctx context.Context) (*memory, error) {
	root, err := r.CacheRoot()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	kalku, err := cache.File(self)
	if err != nil {
		return nil, err
	}
	files, err := cache.Tree(ctx, r.lead.Path, func(dir string) bool { return dir == ".git" || dir == path.Dir(waiver.ScoreFile) })
	if err != nil {
		return nil, err
	}
	c := r.Config
	return &memory{
		store: cache.Store{Dir: filepath.Join(root, "verdicts"), MostBytes: mostCacheBytes},
		files: files,
		// Machines of one kind differ by a few megabytes, so a default ceiling counts by its magnitude.
		settings: cache.KeyOf(kalku, runtime.GOOS, runtime.GOARCH, os.Geteuid() == 0, LastingEnvironment(), r.Install, fmt.Sprint(c.Languages), c.Workers,
			c.Run.Setup, c.Run.SetupDir, c.Run.TimeoutFloorMS, c.Run.MemoryLimitMB, bits.Len(uint(r.memoryLimitMB())), r.judges, r.sampled),
	}, nil
}

// reread takes in files that were edited in the tree.
func (m *memory) reread(tree string, files []string) (err error) {
	for i := 0; m != nil && err == nil && i < len(files); i++ {
		m.files[files[i]], err = cache.Describe(tree, files[i])
	}
	return err
}

// key stands for a project with these files, and with what its worker says lies outside them.
func (m *memory) key(p *project, outside cache.Key, files map[string]string) cache.Key {
	return cache.KeyOf(m.settings, p.language.Name, p.dir, outside, files)
}

func unitsByFile(units []protocol.Unit) map[string][]int {
	byFile := map[string][]int{}
	for i, unit := range units {
		byFile[unit.File] = append(byFile[unit.File], i)
	}
	for _, indexes := range byFile {
		slices.SortFunc(indexes, func(a, b int) int { return units[a].Start - units[b].Start })
	}
	return byFile
}

// withoutUnits describes the tree with the units' text cut out, and returns the key of each unit.
func (m *memory) withoutUnits(tree string, units []protocol.Unit, byFile map[string][]int) (rest map[string]string, keys []cache.Key, err error) {
	rest, keys = maps.Clone(m.files), make([]cache.Key, len(units))
	for file, indexes := range byFile {
		content, err := readInside(tree, file)
		if err != nil {
			return nil, nil, err
		}
		var kept []byte
		from, namesakes := 0, map[string]int{}
		for _, i := range indexes {
			unit := units[i]
			if unit.Start < from || unit.End < unit.Start || unit.End > len(content) {
				return nil, nil, fmt.Errorf("the worker's unit %s overlaps another, or lies outside %s", unit.Name, file)
			}
			namesakes[unit.Name]++
			keys[i] = cache.KeyOf(file, unit.Name, namesakes[unit.Name], content[unit.Start:unit.End])
			kept = append(append(kept, content[from:unit.Start]...), unit.Shape...)
			// The blank lines after it go too, so that adding a test changes nothing else.
			from = len(content) - len(bytes.TrimLeft(content[unit.End:], "\r\n"))
		}
		rest[file] = fmt.Sprintf("%x", cache.KeyOf(append(kept, content[from:]...)))
	}
	return rest, keys, nil
}
