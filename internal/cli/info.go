package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/spell"
)

var topics = []string{"spells", "outcomes", "formats", "languages"}

func infoCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:       "info " + strings.Join(topics, "|"),
		Short:     "List the kinds of defect, the outcomes, the formats or the languages",
		Args:      takes(1, 1),
		ValidArgs: topics,
		RunE: func(_ *cobra.Command, args []string) error {
			facts, rows := topic(args[0], a.runner.Languages)
			if rows == nil {
				return fmt.Errorf("unknown topic %q; choose from %s", args[0], strings.Join(topics, ", "))
			}
			if asJSON {
				return format.NewEncoder(a.Out).Encode(facts)
			}
			return a.table(rows)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON")
	return cmd
}

// topic gives the same facts for JSON and as the rows of a table; no rows for an unknown name.
func topic(name string, languages []language.Language) (facts any, rows [][]string) {
	switch name {
	case "spells":
		rows = [][]string{{"SPELL", "DEFAULT", "CHANGE", "THE DEFECT IT STANDS FOR"}}
		for _, s := range spell.All {
			rows = append(rows, []string{s.Name, map[bool]string{true: "yes", false: "no"}[s.Default], s.Change, s.Defect})
		}
		return spell.All, rows
	case "outcomes":
		rows = [][]string{{"OUTCOME", "WHEN"}}
		for _, meaning := range report.Outcomes {
			rows = append(rows, []string{string(meaning.Outcome), meaning.When})
		}
		return report.Outcomes, rows
	case "formats":
		rows = [][]string{{"FORMAT", "FOR"}}
		for _, f := range formats(false) {
			rows = append(rows, []string{f.Name, f.For})
		}
		return formats(false), rows
	case "languages":
		return languageFacts(languages)
	}
	return nil, nil
}

func languageFacts(languages []language.Language) (facts []map[string]any, rows [][]string) {
	rows = [][]string{{"LANGUAGE", "FILES", "FOUND BY", "SETTINGS"}}
	for _, l := range languages {
		keys, settings := []string{}, []map[string]any{}
		for _, s := range l.Settings {
			keys = append(keys, s.Key)
			settings = append(settings, map[string]any{"key": s.Key, "kind": s.Kind, "help": s.Help})
		}
		facts = append(facts, map[string]any{"name": l.Name, "extensions": l.Extensions, "manifests": l.Manifests, "settings": settings})
		rows = append(rows, []string{l.Name, strings.Join(l.Extensions, " "), strings.Join(l.Manifests, " "), strings.Join(keys, " ")})
	}
	return facts, rows
}
