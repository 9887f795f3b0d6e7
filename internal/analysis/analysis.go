// Package analysis lists what a full run does beside measuring its projects.
package analysis

import (
	"github.com/kalku/action/internal/analysis/foreign"
	"github.com/kalku/action/internal/analysis/weakened"
	"github.com/kalku/action/internal/engine"
)

// All is the analyses in the order they run. One that uses the run's workspace comes before one that makes runs of its own.
var All = []engine.Analysis{foreign.Drive, weakened.Find}
