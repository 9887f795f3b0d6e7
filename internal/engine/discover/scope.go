package discover

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
)

// Scope is the part of a checkout that a run is about.
type Scope struct {
	// Kind and Paths are those of the report's scope, and Changed is the lines of a diff.
	Kind    string
	Paths   []string
	Changed diffscope.Scope
	// Dir is the folder that the run keeps to, unless it names paths.
	Dir string
	// Excludes tells the files of run.exclude, and Foreign those that another mutation tester answers for.
	Excludes, Foreign func(file string) bool
}

// Files returns those of a checkout's sorted files that are in scope, the excluded ones among them.
func (s Scope) Files(all []string) ([]string, error) {
	var files []string
	switch s.Kind {
	case report.ScopeAll:
		files = slices.Clone(all)
	case report.ScopeDiff:
		// What is not listed is a link or a submodule, whose lines are no source.
		files = slices.DeleteFunc(slices.Sorted(maps.Keys(s.Changed)), func(file string) bool {
			_, listed := slices.BinarySearch(all, file)
			return !listed
		})
	case report.ScopePaths:
		return s.namedFiles(all)
	default:
		return nil, fmt.Errorf("unknown kind of scope %q", s.Kind)
	}
	return slices.DeleteFunc(files, func(file string) bool { return !Within(file, s.Dir) }), nil
}

func (s Scope) namedFiles(all []string) (files []string, err error) {
	for _, asked := range s.Paths {
		before := len(files)
		for _, file := range all {
			if Within(file, path.Clean(asked)) {
				files = append(files, file)
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no file, or only files that git ignores; check the path", asked)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// Lines returns the lines of a file that are in scope.
func (s Scope) Lines(file string) diffscope.Lines {
	if s.Kind == report.ScopeDiff {
		return s.Changed[file]
	}
	return diffscope.Lines{Whole: true}
}

// Assignment says what becomes of each source file in scope.
type Assignment struct {
	Work []Work
	// Skipped are the files that a rule leaves out.
	Skipped []report.Skipped
	// Unclaimed are in a known language and in no project. Unsupported are in a language with no worker.
	Unclaimed, Unsupported []string
}

// Work is a project with its sorted files in scope.
type Work struct {
	*Project
	Files []string
}

// Assign hands each source file in scope to its project. wanted, if set, leaves some out in silence.
func Assign(l Layout, scope Scope, wanted func(*Project, string) bool) (Assignment, error) {
	files, err := scope.Files(l.Origin.Files)
	if err != nil {
		return Assignment{}, err
	}
	var a Assignment
	for _, file := range files {
		known, owner := l.owner(file)
		if known == nil {
			if language.Other(file) != "" && !scope.Excludes(file) && !l.Skips(file, nil) {
				a.Unsupported = append(a.Unsupported, file)
			}
			continue
		}
		switch folder := l.skippedFolder(file, known); {
		case known.Optional && (scope.Foreign(file) || (owner == nil && language.IsOtherNonSource(file))):
		case folder != "":
			// In a whole run these would only bury the list.
			if scope.Kind != report.ScopeAll {
				a.Skipped = append(a.Skipped, report.Skipped{File: file, Reason: "under " + path.Base(folder)})
			}
		case scope.Excludes(file):
			a.Skipped = append(a.Skipped, report.Skipped{File: file, Reason: report.SkipExcluded})
		case owner == nil:
			a.Skipped, a.Unclaimed = append(a.Skipped, report.Skipped{File: file, Reason: report.SkipUnclaimed}), append(a.Unclaimed, file)
		case wanted == nil || wanted(owner, file):
			if info, err := os.Stat(filepath.Join(l.Origin.Root, file)); err == nil && info.Size() > diffscope.MaxSourceBytes {
				return Assignment{}, fmt.Errorf("%s is over the limit of %d MiB for a source file; list it under run.exclude", file, diffscope.MaxSourceBytes>>20)
			}
			i := slices.IndexFunc(a.Work, func(w Work) bool { return w.Project == owner })
			if i < 0 {
				i, a.Work = len(a.Work), append(a.Work, Work{Project: owner})
			}
			a.Work[i].Files = append(a.Work[i].Files, file)
		}
	}
	return a, nil
}
