package cli

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/report"
)

// rows gives the first cells of the table under a heading of a page, and the whole row of each.
func rows(t *testing.T, page, heading string) map[string]string {
	t.Helper()
	content, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(content), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	found := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([^` ]+).*").FindAllStringSubmatch(section, -1) {
		found[row[1]] = row[0]
	}
	return found
}

func wantRows(t *testing.T, documented map[string]string, want []string) {
	t.Helper()
	for _, name := range want {
		if documented[name] == "" {
			t.Errorf("%s is not documented", name)
		}
	}
	for name := range documented {
		if !slices.Contains(want, name) {
			t.Errorf("%s is documented, and does not exist", name)
		}
	}
}

func TestTheManualListsEveryCommandAndFlag(t *testing.T) {
	var commands, flags []string
	documented := rows(t, "cli.md", "Flags")
	for _, cmd := range (&app{}).command().Commands() {
		commands = append(commands, cmd.Name())
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			flags = append(flags, "--"+flag.Name)
			if !strings.Contains(documented["--"+flag.Name], "`"+cmd.Name()+"`") {
				t.Errorf("--%s is not documented for %s", flag.Name, cmd.Name())
			}
		})
	}
	wantRows(t, rows(t, "cli.md", "Commands"), commands)
	wantRows(t, documented, append(flags, "-C"))
}

func TestTheManualListsEveryKeyWithItsDefault(t *testing.T) {
	var keys []string
	documented, defaults := rows(t, "configuration.md", "Keys"), config.Default().Values()
	for _, table := range config.Tables(nil) {
		for _, setting := range table.Keys {
			key := table.Name + "." + setting.Key
			keys = append(keys, key)
			if value, ok := defaults[key]; ok && !strings.Contains(documented[key], "| `"+strings.ReplaceAll(value, "'", `"`)+"` |") {
				t.Errorf("the default of %s is %s, and the manual says: %s", key, value, documented[key])
			}
		}
	}
	wantRows(t, documented, keys)
}

func TestTheManualListsEveryFormatAndField(t *testing.T) {
	wantRows(t, rows(t, "reports.md", "Formats"), strings.Split(formatNames(), ", "))
	wantRows(t, rows(t, "reports.md", "The JSON report"), jsonFields[report.Report]())
	wantRows(t, rows(t, "reports.md", "A wekufe in the JSON report"), jsonFields[report.Wekufe]())
}

func jsonFields[T any]() []string {
	var names []string
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() {
			names = append(names, name)
		}
	}
	return names
}
