package config

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kalku/action/internal/language"
)

// Excludes reports whether run.exclude takes in a file, given from the root. A glob that names a folder takes in all below it.
func (r Run) Excludes(file string) bool { return takeIn(r.Exclude, file) }

// LeavesOut is the same for run.leave_out.
func (r Run) LeavesOut(file string) bool { return takeIn(r.LeaveOut, file) }

func takeIn(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = path.Clean(glob)
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

// IsSource reports whether a run with these settings would have to account for a change to a file, given from the root.
func (c Config) IsSource(file string, languages []language.Language) bool {
	if c.Run.Excludes(file) {
		return false
	}
	var extensions []string
	for _, l := range languages {
		extensions = append(extensions, l.Extensions...)
	}
	for _, worker := range c.Workers {
		extensions = append(extensions, worker.Extensions...)
	}
	return c.IsForeign(file) || language.Other(file) != "" || slices.ContainsFunc(extensions, func(extension string) bool { return strings.HasSuffix(file, extension) })
}

// IsForeign reports whether a table under [foreign] claims a file, given from the root.
func (c Config) IsForeign(file string) bool {
	for _, driver := range c.Foreign {
		if driver.Claims(file) {
			return true
		}
	}
	return false
}

// Claims reports whether the driver answers for a file, given from the root.
func (d Driver) Claims(file string) bool {
	below, inside := strings.CutPrefix(file, d.Dir+"/")
	return (inside || path.Clean(d.Dir) == ".") && slices.ContainsFunc(d.Files, func(glob string) bool {
		return doublestar.MatchUnvalidated(path.Clean(glob), below)
	})
}
