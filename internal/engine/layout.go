package engine

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/reni"
)

// shunned are the folders in which no project is looked for.
var shunned = []string{"testdata", "vendor", "node_modules"}

// project is what one pool of workers serves.
type project struct {
	language  *language.Language
	dir       string
	manifests []string
	launch    language.Launch
	// files are its source files in scope.
	files []string
}

func (p *project) String() string {
	if p.dir == "." {
		return p.language.Name
	}
	return p.language.Name + " in " + p.dir
}

// layout is the checkout and the projects in it.
type layout struct {
	origin    reni.Origin
	languages []language.Language
	projects  []*project
	// fence is the shunned folder that the run was started in, or else the root. No project outside it counts.
	fence string
}

func (req *Request) layOut(ctx context.Context, builtIn []language.Language, onBase bool) (*layout, error) {
	cache, err := req.CacheRoot()
	if err != nil {
		return nil, err
	}
	req.Dir = path.Clean(req.Dir)
	l := &layout{languages: append(req.plugIns(), builtIn...), fence: req.Dir}
	for l.fence != "." && !slices.Contains(shunned, path.Base(l.fence)) {
		l.fence = path.Dir(l.fence)
	}
	l.origin, err = reni.Inspect(ctx, req.Root, func(dir string) bool { return dir == cache || l.disposable(dir) })
	if err != nil {
		return nil, err
	}
	if onBase {
		req.rewind(&l.origin)
	}
	for i := range l.languages {
		for _, p := range l.projectsOf(&l.languages[i]) {
			name := p.language.Name
			p.launch = language.Launch{Origin: req.Root, Project: p.dir, Cache: filepath.Join(cache, name), Settings: req.Config.Languages[name]}
			l.projects = append(l.projects, p)
		}
	}
	if len(req.Config.Foreign) == 0 && !slices.ContainsFunc(l.projects, func(p *project) bool { return p.touches(req.Dir) }) {
		var manifests []string
		for _, known := range l.languages {
			manifests = append(manifests, known.Manifests...)
		}
		return nil, fmt.Errorf("no project was found in %s; run kalku in a folder with one of %s",
			filepath.Join(req.Root, req.Dir), strings.Join(manifests, ", "))
	}
	return l, nil
}

func (req *Request) plugIns() []language.Language {
	var languages []language.Language
	for _, name := range slices.Sorted(maps.Keys(req.Config.Workers)) {
		worker := req.Config.Workers[name]
		languages = append(languages, language.Language{
			Name: name, Extensions: worker.Extensions, Manifests: worker.Manifests,
			Command: func(context.Context, language.Launch) ([]string, error) { return worker.Command, nil },
		})
	}
	return languages
}

// disposable wants a manifest beside the folder, or a source package named build would pass for output.
func (l *layout) disposable(dir string) bool {
	name := filepath.Base(dir)
	return name == "node_modules" || slices.ContainsFunc(l.languages, func(known language.Language) bool {
		if !slices.Contains(known.Disposable, name) {
			return false
		}
		beside, _ := os.ReadDir(filepath.Dir(dir))
		return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "__") ||
			slices.ContainsFunc(beside, func(entry os.DirEntry) bool { return isManifest(&known, entry.Name()) })
	})
}

func isManifest(known *language.Language, file string) bool {
	return slices.ContainsFunc(known.Manifests, func(glob string) bool {
		matches, _ := path.Match(glob, path.Base(file))
		return matches
	})
}

func (l *layout) projectsOf(known *language.Language) []*project {
	if len(known.Manifests) == 0 {
		return []*project{{language: known, dir: "."}}
	}
	var manifests []string
	marked := map[string]bool{}
	for _, file := range l.origin.Files {
		if isManifest(known, file) && l.shunnedFolder(file) == "" && within(file, l.fence) {
			manifests = append(manifests, file)
			marked[path.Dir(file)] = true
		}
	}
	byDir := map[string]*project{}
	var projects []*project
	for _, manifest := range manifests {
		dir := projectDir(known.Grouping, path.Dir(manifest), marked)
		if byDir[dir] == nil {
			byDir[dir] = &project{language: known, dir: dir}
			projects = append(projects, byDir[dir])
		}
		byDir[dir].manifests = append(byDir[dir].manifests, manifest)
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

// shunnedFolder names the shunned folder that a file lies in, if it does.
func (l *layout) shunnedFolder(file string) string {
	for dir := path.Dir(file); dir != "." && dir != l.fence; dir = path.Dir(dir) {
		if slices.Contains(shunned, path.Base(dir)) {
			return path.Base(dir)
		}
	}
	return ""
}

// owner returns the innermost project that claims a file, and whether it is source in a known language.
func (l *layout) owner(file string) (owner *project, isSource bool) {
	speaks := func(known language.Language) bool {
		return slices.ContainsFunc(known.Extensions, func(ending string) bool { return strings.HasSuffix(file, ending) })
	}
	first := slices.IndexFunc(l.languages, speaks)
	if first < 0 {
		return nil, false
	}
	for _, p := range l.projects {
		if p.language == &l.languages[first] && p.claims(file) && (owner == nil || within(p.dir, owner.dir)) {
			owner = p
		}
	}
	return owner, true
}

func (p *project) claims(file string) bool {
	return len(p.manifests) == 0 || slices.ContainsFunc(p.manifests, func(manifest string) bool { return within(file, path.Dir(manifest)) })
}

func (p *project) touches(dir string) bool {
	return p.claims(dir) || slices.ContainsFunc(p.manifests, func(manifest string) bool { return within(manifest, dir) })
}

func within(file, dir string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}
