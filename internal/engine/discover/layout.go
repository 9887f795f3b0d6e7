// Package discover finds the projects of a checkout, and gives each its files in scope.
package discover

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/reni"
)

// Layout is a checkout and the projects in it.
type Layout struct {
	Origin    reni.Origin
	Languages []language.Language
	Projects  []*Project
	// searchRoot is the skipped folder that the run was started in, or else the root. No project outside it counts.
	searchRoot string
	// manifests holds, by language, the folders that have one of its manifests.
	manifests map[string]map[string]bool
}

// Inspect lists the checkout at root, less kalku's cache and the build output of these languages.
func Inspect(ctx context.Context, root, cacheDir string, languages []language.Language) (reni.Origin, error) {
	return reni.Inspect(ctx, root, func(dir string) bool { return dir == cacheDir || Disposable(dir, languages) })
}

// Disposable reports whether a folder holds build output or installed packages. A plain name needs
// a manifest beside it, or a source package named build would pass for output.
func Disposable(dir string, languages []language.Language) bool {
	name := filepath.Base(dir)
	return language.IsOtherPackages(name) || slices.ContainsFunc(languages, func(known language.Language) bool {
		if !slices.Contains(known.Disposable, name) {
			return false
		}
		if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "__") {
			return true
		}
		beside, _ := os.ReadDir(filepath.Dir(dir))
		return slices.ContainsFunc(beside, func(entry os.DirEntry) bool { return isManifest(&known, entry.Name()) })
	})
}

// Find lays out a checkout for a run that was started in dir.
func Find(origin reni.Origin, dir string, languages []language.Language) Layout {
	l := Layout{Origin: origin, Languages: languages, searchRoot: ".", manifests: map[string]map[string]bool{}}
	manifests := make([][]string, len(languages))
	for i := range languages {
		dirs := map[string]bool{}
		for _, file := range origin.Files {
			if isManifest(&languages[i], file) {
				manifests[i], dirs[path.Dir(file)] = append(manifests[i], file), true
			}
		}
		l.manifests[languages[i].Name] = dirs
	}
	for above := dir; above != "." && l.searchRoot == "."; above = path.Dir(above) {
		if language.IsOtherPackages(path.Base(above)) || slices.ContainsFunc(languages, func(known language.Language) bool { return l.skippedBy(&known, above) }) {
			l.searchRoot = above
		}
	}
	for i := range languages {
		known := &languages[i]
		l.Projects = append(l.Projects, group(known, slices.DeleteFunc(manifests[i], func(file string) bool {
			return l.skippedFolder(file, known) != "" || !Within(file, l.searchRoot)
		}))...)
	}
	return l
}

// NeedProject fails unless some project has files in dir.
func (l Layout) NeedProject(dir string) error {
	if slices.ContainsFunc(l.Projects, func(p *Project) bool { return p.Touches(dir) }) {
		return nil
	}
	var manifests []string
	for _, known := range l.Languages {
		manifests = append(manifests, known.Manifests...)
	}
	return fmt.Errorf("no project was found in %s; run kalku in a folder with one of %s", filepath.Join(l.Origin.Root, dir), strings.Join(manifests, ", "))
}

// Excuses reports whether a run may do without a project: its language is optional, and another's is not.
func (l Layout) Excuses(p *Project) bool {
	return p.Language.Optional && slices.ContainsFunc(l.Projects, func(other *Project) bool { return !other.Language.Optional })
}

// Skips reports whether a file of a language lies in a folder of vendored code or fixtures.
func (l Layout) Skips(file string, known *language.Language) bool {
	return l.skippedFolder(file, known) != ""
}

// skippedFolder returns the innermost folder of vendored code or fixtures around a file, or "". own may be nil.
// The conventions of another language count only inside its projects, and not for what a project of the file's own language holds.
func (l Layout) skippedFolder(file string, own *language.Language) string {
	for dir := path.Dir(file); dir != "." && dir != l.searchRoot; dir = path.Dir(dir) {
		if language.IsOtherPackages(path.Base(dir)) || (own != nil && l.skippedBy(own, dir)) {
			return dir
		}
		if own != nil && l.inProject(own, dir) {
			continue
		}
		for i := range l.Languages {
			if other := &l.Languages[i]; l.skippedBy(other, dir) && l.inProject(other, dir) {
				return dir
			}
		}
	}
	return ""
}

func (l Layout) skippedBy(known *language.Language, dir string) bool {
	name, marked := path.Base(dir), l.manifests[known.Name]
	return slices.Contains(known.Source.SkipAnywhere, name) ||
		(slices.Contains(known.Source.SkipBesideManifest, name) && marked[path.Dir(dir)] && !marked[dir])
}

// inProject reports whether a manifest of the language lies above dir.
func (l Layout) inProject(known *language.Language, dir string) bool {
	for dir != "." {
		if dir = path.Dir(dir); l.manifests[known.Name][dir] {
			return true
		}
	}
	return false
}

// owner returns a file's language and the innermost project that claims it. Either may be nil.
func (l Layout) owner(file string) (known *language.Language, owner *Project) {
	first := slices.IndexFunc(l.Languages, func(known language.Language) bool {
		return slices.ContainsFunc(known.Extensions, func(ending string) bool { return strings.HasSuffix(file, ending) })
	})
	if first < 0 {
		return nil, nil
	}
	known = &l.Languages[first]
	for _, p := range l.Projects {
		if p.Language == known && p.Claims(file) && (owner == nil || Within(p.Dir, owner.Dir)) {
			owner = p
		}
	}
	return known, owner
}
