package foreign

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kalku/action/internal/engine/discover"
)

// maxVariableBytes leaves room for a flag beside the value: Linux refuses a variable or an argument over 128 KiB.
const maxVariableBytes = 120 << 10

var (
	// globSyntax matches what a glob would not take for itself, but does inside brackets.
	globSyntax = regexp.MustCompile(`[\[*?]|([@+!])\(`)
	// unquotable matches what even brackets do not protect: lists are split at commas, and braces are expanded first.
	unquotable = regexp.MustCompile(`[,{}\\\n]`)
)

// scopeVariables let the command keep to the files in scope, or to their changed lines. Where a list is
// too long for a variable it gets a wider one, since the report is cut to the scope afterwards.
func scopeVariables(d driver, files []string, scope discover.Scope, temp string) ([]string, error) {
	var plain, globs, ranges []string
	for _, file := range files {
		name := d.fromDir(file)
		glob, exact := globFor(name)
		plain, globs = append(plain, name+"\n"), append(globs, glob)
		lines := scope.Lines(file)
		// StrykerJS refuses a range after a wildcard.
		if lines.Whole || !exact {
			ranges = append(ranges, glob)
			continue
		}
		for _, changed := range lines.Ranges {
			ranges = append(ranges, fmt.Sprintf("%s:%d-%d", glob, changed.First, changed.Last))
		}
	}
	list := filepath.Join(temp, "kalku-files")
	return []string{
		"KALKU_FILES=" + firstThatFits(globs, d.Files), "KALKU_RANGES=" + firstThatFits(ranges, globs, d.Files), "KALKU_FILE_LIST=" + list,
	}, os.WriteFile(list, []byte(strings.Join(plain, "")), 0o644)
}

// globFor returns a glob that matches a path, and whether it matches no other.
func globFor(name string) (glob string, exact bool) {
	glob = globSyntax.ReplaceAllStringFunc(name, func(special string) string {
		last := len(special) - 1
		return special[:last] + "[" + special[last:] + "]"
	})
	if strings.HasPrefix(glob, "!") {
		glob = "./" + glob
	}
	return unquotable.ReplaceAllString(glob, "?"), !unquotable.MatchString(glob)
}

func firstThatFits(lists ...[]string) (joined string) {
	for _, list := range lists {
		if joined = strings.Join(list, ","); len(joined) <= maxVariableBytes {
			break
		}
	}
	return joined
}
