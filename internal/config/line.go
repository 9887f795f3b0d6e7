package config

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// lineOf finds where a dotted key is first written in a valid document. For a key that is
// missing, or inside an inline table, it is the line of the closest table around it.
func lineOf(content []byte, key string) int {
	var parser unstable.Parser
	parser.Reset(content)
	line, table := 1, ""
	for parser.NextExpression() {
		expression := parser.Expression()
		written, at := "", 0
		for parts := expression.Key(); parts.Next(); {
			written += string(parts.Node().Data) + "."
			at = parser.Shape(parts.Node().Raw).Start.Line
		}
		if expression.Kind == unstable.KeyValue {
			written = table + written
		} else {
			table = written
		}
		if strings.HasPrefix(written, key+".") {
			return at
		}
		if strings.HasPrefix(key, written) {
			line = at
		}
	}
	return line
}
