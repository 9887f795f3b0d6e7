package discover

import (
	"path"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

// Project is what one pool of workers serves. Its paths start at the repository's root.
type Project struct {
	Language  *language.Language
	Dir       string
	Manifests []string
}

func (p *Project) String() string {
	if p.Dir == "." {
		return p.Language.Name
	}
	return p.Language.Name + " in " + p.Dir
}

// Claims reports whether a file lies in the folder of one of the project's manifests.
func (p *Project) Claims(file string) bool {
	return len(p.Manifests) == 0 || slices.ContainsFunc(p.Manifests, func(manifest string) bool { return Within(file, path.Dir(manifest)) })
}

// Member returns the project in a folder within this one, or nil if that folder has none of its manifests.
func (p *Project) Member(dir string) *Project {
	dir = path.Join(p.Dir, dir)
	if !slices.ContainsFunc(p.Manifests, func(manifest string) bool { return path.Dir(manifest) == dir }) {
		return nil
	}
	inside := slices.DeleteFunc(slices.Clone(p.Manifests), func(manifest string) bool { return !Within(manifest, dir) })
	return &Project{Language: p.Language, Dir: dir, Manifests: inside}
}

// Touches reports whether some of the project lies in dir.
func (p *Project) Touches(dir string) bool {
	return p.Claims(dir) || slices.ContainsFunc(p.Manifests, func(manifest string) bool { return Within(manifest, dir) })
}

// Reaches reports whether a run that keeps to dir could need a project. It does not if dir belongs to another inside that one.
func (l Layout) Reaches(p *Project, dir string) bool {
	return p.Touches(dir) && !slices.ContainsFunc(l.Projects, func(inner *Project) bool {
		return inner != p && inner.Language == p.Language && Within(inner.Dir, p.Dir) && inner.Claims(dir)
	})
}

// Within reports whether a path is dir or lies below it.
func Within(file, dir string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

func isManifest(known *language.Language, file string) bool {
	return slices.ContainsFunc(known.Manifests, func(glob string) bool {
		matches, _ := path.Match(glob, path.Base(file))
		return matches
	})
}

// group makes projects of a language's manifests.
func group(known *language.Language, manifests []string) []*Project {
	if len(known.Manifests) == 0 {
		return []*Project{{Language: known, Dir: "."}}
	}
	marked := map[string]bool{}
	for _, manifest := range manifests {
		marked[path.Dir(manifest)] = true
	}
	byDir := map[string]*Project{}
	var projects []*Project
	for _, manifest := range manifests {
		dir := projectDir(known.Grouping, path.Dir(manifest), marked)
		if byDir[dir] == nil {
			byDir[dir] = &Project{Language: known, Dir: dir}
			projects = append(projects, byDir[dir])
		}
		byDir[dir].Manifests = append(byDir[dir].Manifests, manifest)
	}
	return projects
}

func projectDir(grouping language.Grouping, dir string, marked map[string]bool) string {
	switch grouping {
	case language.Together:
		return "."
	case language.Outermost:
		for above := dir; above != "."; {
			if above = path.Dir(above); marked[above] {
				dir = above
			}
		}
	case language.Nearest:
	}
	return dir
}
