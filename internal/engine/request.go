// Package engine takes a request through the stages in its subpackages, and writes the report.
// It knows no language, and nothing of where the report goes.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/process"
	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
)

// Request is one run. It is plain data, so that it can be handed to a process with fewer rights.
type Request struct {
	// Root is the repository's root, or outside a repository the folder to work in. It is absolute.
	Root string `json:"root"`
	// Dir is the folder under Root, with slashes, that the run keeps to; "" or "." for all of it.
	Dir string `json:"dir"`
	// Scope goes into the report. For the kinds all and paths the engine finds the files itself.
	Scope report.Scope `json:"scope"`
	// Changed is the lines of a diff scope.
	Changed diffscope.Scope `json:"changed,omitempty"`
	// Past, where the diff has a base, is what weakened tests are found with.
	Past   diffscope.Past `json:"past,omitzero"`
	Config config.Config  `json:"config"`
	// Only, when set, keeps the run to the wekufe whose ids start with it.
	Only string `json:"only,omitempty"`
	// Suggest gives every survivor a long search for a witness, and checks each test that is offered.
	Suggest bool `json:"suggest,omitempty"`
	// Limit and Budget end the run after so many casts or so long; 0 is no end.
	Limit  int           `json:"limit,omitempty"`
	Budget time.Duration `json:"budget,omitempty"`
	// CacheDir is empty for KALKU_CACHE_DIR, or else the user's cache directory.
	CacheDir string `json:"cache_dir,omitempty"`
	// NoCache neither reuses verdicts nor saves them.
	NoCache bool `json:"no_cache,omitempty"`
	// Install lets workers install a project's dependencies: the machine is disposable.
	Install bool `json:"install,omitempty"`
	// PrepareOnly stops when dependencies are in place, so that the run proper needs no network.
	PrepareOnly bool `json:"prepare_only,omitempty"`
	// SaveBaseline runs all tests and saves what each entered, for later runs. BuildOnly stops before any test.
	SaveBaseline bool `json:"save_baseline,omitempty"`
	BuildOnly    bool `json:"build_only,omitempty"`
}

// Casts reports whether the run goes as far as wekufe.
func (req *Request) Casts() bool { return !req.PrepareOnly && !req.SaveBaseline && !req.BuildOnly }

// ForBaseline returns the request that saves the baseline of a commit, with the same settings.
func (req *Request) ForBaseline(commit string) Request {
	baseline := *req
	baseline.Scope, baseline.Changed, baseline.Past = report.Scope{Kind: report.ScopeAll, Head: commit}, nil, diffscope.Past{}
	baseline.SaveBaseline = true
	return baseline
}

// Progress is one step of a run. Total is above 0 while casting; otherwise Message says what goes on.
// Message may hold a project's own text.
type Progress struct {
	Message string `json:"message,omitempty"`
	Done    int    `json:"done,omitempty"`
	Total   int    `json:"total,omitempty"`
	// Alert marks a message that should stay in sight.
	Alert bool `json:"alert,omitempty"`
	// EstimateMS, as casting begins, is a rough guess at how long it will take.
	EstimateMS int64 `json:"estimate_ms,omitempty"`
}

// CacheRoot is the directory of everything that outlives a run.
func (req *Request) CacheRoot() (string, error) {
	if dir := cmp.Or(req.CacheDir, os.Getenv("KALKU_CACHE_DIR")); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache directory (%w); set KALKU_CACHE_DIR", err)
	}
	return filepath.Join(dir, "kalku"), nil
}

func (req *Request) workers() int {
	return cmp.Or(req.Config.Run.Workers, runtime.GOMAXPROCS(0))
}

func (req *Request) memoryLimitMB() int {
	if limit := req.Config.Run.MemoryLimitMB; limit != nil {
		return *limit
	}
	return int(process.MachineMemory()>>20) / 4 / req.workers()
}

func (req *Request) scope() discover.Scope {
	return discover.Scope{Kind: req.Scope.Kind, Paths: req.Scope.Paths, Changed: req.Changed, Dir: path.Clean(req.Dir), Excludes: req.Config.Run.Excludes, Foreign: req.Config.IsForeign}
}

// layOut finds the projects in the checkout, or in the version of it that revise makes.
func (req *Request) layOut(ctx context.Context, builtIn []language.Language, revise func(*reni.Origin)) (discover.Layout, error) {
	cacheRoot, err := req.CacheRoot()
	if err != nil {
		return discover.Layout{}, err
	}
	languages := append(req.plugIns(), builtIn...)
	origin, err := discover.Inspect(ctx, req.Root, cacheRoot, languages)
	if err != nil {
		return discover.Layout{}, err
	}
	origin.DoWithout(req.Config.Run.LeavesOut)
	if revise != nil {
		revise(&origin)
	}
	layout := discover.Find(origin, path.Clean(req.Dir), languages)
	for _, p := range layout.Projects {
		layout.Projects = append(layout.Projects, req.members(p)...)
	}
	// Another mutation tester needs no project of kalku's.
	if len(languages) > 0 && len(req.Config.Foreign) == 0 {
		err = layout.NeedProject(path.Clean(req.Dir))
	}
	return layout, err
}

func (req *Request) members(p *discover.Project) (members []*discover.Project) {
	if p.Language.Members == nil {
		return nil
	}
	for _, dir := range p.Language.Members(req.launch(p)) {
		if member := p.Member(dir); member != nil {
			members = append(members, member)
		}
	}
	return members
}

func (req *Request) plugIns() (languages []language.Language) {
	for _, name := range slices.Sorted(maps.Keys(req.Config.Workers)) {
		worker := req.Config.Workers[name]
		languages = append(languages, language.Language{
			Name: name, Extensions: worker.Extensions, Manifests: worker.Manifests, Source: language.PlugInSource,
			Command: func(context.Context, language.Launch) ([]string, error) { return worker.Command, nil },
		})
	}
	return languages
}

func (req *Request) launch(p *discover.Project) language.Launch {
	// Laying out the checkout has shown that there is one.
	cacheRoot, _ := req.CacheRoot()
	name := p.Language.Name
	return language.Launch{Origin: req.Root, Project: p.Dir, Cache: filepath.Join(cacheRoot, name), Settings: req.Config.Languages[name]}
}
