// Package toolchain puts the versions that a project pins on PATH, on a machine that may be written to.
// The languages say where pins are written and how a version is installed.
package toolchain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
)

// Select changes this process's environment, which the setup command and the workers inherit. A run has one version
// of each runtime, and the warnings name every pin that it does not meet.
func Select(ctx context.Context, req engine.Request, languages []language.Language, say func(string)) (warnings []string, err error) {
	cacheRoot, err := req.CacheRoot()
	if err != nil {
		return nil, err
	}
	origin, err := discover.Inspect(ctx, req.Root, cacheRoot, languages)
	if err != nil {
		return nil, err
	}
	dir := path.Clean(req.Dir)
	all := slices.DeleteFunc(discover.Find(origin, dir, languages).Projects, func(p *discover.Project) bool { return !p.Touches(dir) })
	changed := slices.DeleteFunc(slices.Clone(all), func(p *discover.Project) bool { return !isChanged(req, p) })
	for _, known := range languages {
		projects, measured := ofLanguage(changed, known), true
		// The setup command may prepare a project that this run does not measure.
		if len(projects) == 0 && len(changed) > 0 && req.Config.Run.Setup != "" {
			projects, measured = ofLanguage(all, known), false
		}
		if len(projects) == 0 {
			continue
		}
		for _, runtime := range known.Toolchain.Runtimes {
			if req.Config.Languages[known.Name][runtime.Setting] != nil {
				continue
			}
			more, err := selectRuntime(ctx, req, projects, store{runtime, filepath.Join(cacheRoot, "toolchains", strings.ToLower(runtime.Name)), say})
			switch {
			case !measured:
			case err == nil:
				warnings = append(warnings, more...)
			case known.Optional && len(ofLanguage(all, known)) < len(all):
				warnings = append(warnings, fmt.Sprintf("The tests ran on this machine's %s, although %v", runtime.Name, err))
			default:
				return nil, err
			}
		}
		prefetch(ctx, req.Root, projects, known.Toolchain, say)
	}
	return warnings, nil
}

func ofLanguage(projects []*discover.Project, known language.Language) []*discover.Project {
	return slices.DeleteFunc(slices.Clone(projects), func(p *discover.Project) bool { return p.Language.Name != known.Name })
}

// isChanged counts deleted files too, as the check for weakened tests measures their projects.
func isChanged(req engine.Request, p *discover.Project) bool {
	files := slices.AppendSeq(slices.Collect(maps.Keys(req.Changed)), maps.Keys(req.Past.Files))
	return req.Scope.Kind != report.ScopeDiff || slices.ContainsFunc(files, func(file string) bool {
		return p.Claims(file) && slices.Contains(p.Language.Extensions, path.Ext(file))
	})
}

func selectRuntime(ctx context.Context, req engine.Request, projects []*discover.Project, s store) ([]string, error) {
	w := readWishes(req.Root, projects, s.runtime)
	if len(w.pins)+len(w.ranges)+len(w.unread) == 0 && req.Config.Run.Setup == "" {
		return nil, nil
	}
	present, err := s.inspect(ctx, os.Getenv(s.runtime.HomeVariable))
	if err != nil {
		return nil, nil //nolint:nilerr // The machine lacks the language, which its worker says better.
	}
	present.home = ""
	chosen, warnings, err := choose(ctx, s, w, present)
	if err != nil {
		return nil, err
	}
	if chosen.home != "" {
		s.say(fmt.Sprintf("using %s %s", s.runtime.Name, chosen.version))
		env := []string{"PATH=" + before(filepath.Join(chosen.home, "bin"))}
		if s.runtime.HomeVariable != "" {
			env = append(env, s.runtime.HomeVariable+"="+chosen.home)
		}
		if err := setEnv(env); err != nil {
			return nil, err
		}
	}
	if s.runtime.Activate == nil {
		return warnings, nil
	}
	choice := language.Choice{Pins: w.pins, Home: chosen.home}
	if setup := req.Config.Run.Setup; setup != "" {
		var manifests []string
		for _, p := range projects {
			for _, manifest := range p.Manifests {
				manifests = append(manifests, filepath.Join(req.Root, manifest))
			}
		}
		key := cache.KeyOf(chosen.home, chosen.version, setup, cache.Paths(manifests))
		choice.SetupDir = filepath.Join(s.dir, fmt.Sprintf("setup-%x", key[:8]))
	}
	env, err := s.runtime.Activate(ctx, choice)
	return warnings, errors.Join(err, setEnv(env))
}

func setEnv(env []string) (err error) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}
