// Package verdictcache saves verdicts, and gives one back while all that it depends on is the same.
package verdictcache

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/environment"
	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/internal/reni"
)

const maxStoreBytes = 256 << 20

// Store is where verdicts are kept, under kalku's cache directory.
func Store(cacheRoot string) cache.Store {
	return cache.Store{Dir: filepath.Join(cacheRoot, "verdicts"), MaxBytes: maxStoreBytes}
}

// Inputs is the content of all that a run's verdicts depend on, but for what lies outside the tree.
// With the zero value nothing is reused or saved.
type Inputs struct {
	store    cache.Store
	tree     string
	settings cache.Key
	// files describes the tree by path, and reads gives the volatile variables that each source file names.
	files map[string]string
	reads map[string][]string
	// isSource tells the files in which a variable's name means that it is read.
	isSource func(file string) bool
}

// ReadInputs must see the tree before any worker has written to it. settings is any value that JSON can encode.
func ReadInputs(ctx context.Context, store cache.Store, tree string, settings any, skip, isSource func(path string) bool) (Inputs, error) {
	self, err := os.Executable()
	if err != nil {
		return Inputs{}, err
	}
	kalku, err := cache.File(self)
	if err != nil {
		return Inputs{}, err
	}
	stable, _ := environment.Split()
	in := Inputs{
		store: store, tree: tree, reads: map[string][]string{}, isSource: isSource,
		settings: cache.KeyOf(kalku, runtime.GOOS, runtime.GOARCH, os.Geteuid() == 0, stable, settings),
	}
	if in.files, err = cache.Tree(ctx, tree, skip); err != nil {
		return Inputs{}, err
	}
	in.findReads(slices.Collect(maps.Keys(in.files)))
	return in, nil
}

func (in Inputs) enabled() bool { return in.files != nil }

// Reread takes in files that were edited in the tree.
func (in Inputs) Reread(files []string) (err error) {
	if !in.enabled() {
		return nil
	}
	for _, file := range files {
		if in.files[file], err = cache.Describe(in.tree, file); err != nil {
			return err
		}
	}
	in.findReads(files)
	return nil
}

func (in Inputs) findReads(files []string) {
	_, volatile := environment.Split()
	for _, file := range files {
		if delete(in.reads, file); len(volatile) == 0 || !in.isSource(file) {
			continue
		}
		content, _ := reni.ReadInside(in.tree, file)
		for _, variable := range volatile {
			if name, _, _ := strings.Cut(variable, "="); bytes.Contains(content, []byte(name)) {
				in.reads[file] = append(in.reads[file], variable)
			}
		}
	}
}

// key stands for some values, with the settings and the environment.
func (in Inputs) key(parts ...any) cache.Key { return cache.KeyOf(in.settings, in.reads, parts) }

// unitsByFile gives places in units, in the order of each file.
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

// outline describes each file with the units' text cut out, and returns the key of each unit.
func (in Inputs) outline(units []protocol.Unit, byFile map[string][]int) (rest map[string]string, keys []cache.Key, err error) {
	rest, keys = map[string]string{}, make([]cache.Key, len(units))
	for file, indexes := range byFile {
		content, err := reni.ReadInside(in.tree, file)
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
