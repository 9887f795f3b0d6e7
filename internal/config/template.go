package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/kalku/action/internal/language"
)

// samples are the values that the template shows for keys with no default.
var samples = map[language.Kind]string{
	language.Text: "''", language.TextList: "[]", language.Boolean: "true", wholeNumber: "2048", number: "0.8",
}

// Template is a file that names the projects that were found, sets the quiet gate, and explains every other key in a comment.
func Template(languages []language.Language, found []string) string {
	var text strings.Builder
	text.WriteString("# Settings for kalku. Each is optional, and shown with its default if it has one.\n")
	for _, project := range found {
		fmt.Fprintf(&text, "## Found: %s\n", strings.Trim(strconv.Quote(project), `"`))
	}
	defaults := Default().Values()
	for _, table := range Tables(languages) {
		if len(table.Keys) > 0 {
			fmt.Fprintf(&text, "\n[%s]\n", table.Name)
		}
		for _, setting := range table.Keys {
			if table.Name+"."+setting.Key == "score.fail_on" {
				fmt.Fprintf(&text, "## %s\n## The default is %s, which also fails on changes that no call was found to go wrong with.\n", setting.Help, defaults["score.fail_on"])
				text.WriteString("fail_on = ['proven', 'no_coverage']\n")
				continue
			}
			fmt.Fprintf(&text, "## %s\n# %s = %s\n", setting.Help, setting.Key, cmp.Or(defaults[table.Name+"."+setting.Key], samples[setting.Kind]))
		}
	}
	return text.String()
}
