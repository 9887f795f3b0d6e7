package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// IsKnownFailure reports whether run.known_failures names a test. Only * and ? are special, since
// the names of tests are full of brackets and slashes.
func (r Run) IsKnownFailure(test string) bool {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	return slices.ContainsFunc(r.KnownFailures, func(glob string) bool {
		matches, _ := regexp.MatchString("(?s)^"+wildcards.Replace(regexp.QuoteMeta(glob))+"$", test)
		return matches
	})
}

// KnownFailuresLine is the line under [run] that lets these tests fail too.
func (r Run) KnownFailuresLine(tests []string) string {
	var quoted []string
	for _, name := range slices.Concat(r.KnownFailures, tests) {
		// A JSON string is a TOML string too.
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(name)
		quoted = append(quoted, strings.TrimSpace(text.String()))
	}
	return fmt.Sprintf("known_failures = [%s]", strings.Join(quoted, ", "))
}
