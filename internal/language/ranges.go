package language

import (
	"regexp"
	"strings"
)

var comparison = regexp.MustCompile(`(~=|~>|===?|!=|<=?|>=?)\s*(\d+(?:\.\d+)*)(\.\*|[-.]?[a-z]+[.\d]*)?`)

// Specifiers is the Range of Python's and Elixir's version requirements, which differ from npm's in two ways:
// a missing number is 0, and ~= or ~> lets the last number that is written rise.
func Specifiers(text string) string {
	text = strings.NewReplacer(" or ", " || ", " and ", ", ").Replace(text)
	return comparison.ReplaceAllStringFunc(text, func(clause string) string {
		parts := comparison.FindStringSubmatch(clause)
		operator, version, dots := strings.Replace(parts[1], "==", "=", 1), parts[2], strings.Count(parts[2], ".")
		switch {
		case operator[0] == '~' && dots < 2:
			return "^" + version
		case operator[0] == '~':
			return "~" + version
		case parts[3] == ".*" || operator[0] == '=':
			return strings.Replace(operator, "==", "=", 1) + version
		default:
			return operator + version + strings.Repeat(".0", max(2-dots, 0))
		}
	})
}
