// Package engine runs the four stages: baseline, plan, cast and report.
// It knows no language and nothing of GitHub.
package engine

import (
	"time"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/diffscope"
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
}

// Progress is one step of a run. Total is above 0 while casting; otherwise Message says what goes on.
// Message may hold a project's own text.
type Progress struct {
	Message string `json:"message,omitempty"`
	Done    int    `json:"done,omitempty"`
	Total   int    `json:"total,omitempty"`
}
