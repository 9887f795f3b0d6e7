package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/kalku/action/internal/language"
)

// Kinds of value beyond those that a language's table can hold.
const (
	wholeNumber language.Kind = "a whole number"
	number      language.Kind = "a number"
)

// Table is one table of the file, with the keys it takes.
type Table struct {
	Name string
	Keys []language.Setting
}

// The tables that hold one table for each name that the user chooses.
const (
	workersTable = "workers"
	foreignTable = "foreign"
)

var ownTables = []Table{
	{"run", []language.Setting{
		{Key: "spells", Kind: language.TextList, Help: "the kinds of defect to try; see kalku info spells"},
		{Key: "workers", Kind: wholeNumber, Help: "how many run at once; 0 is one per available core"},
		{Key: "exclude", Kind: language.TextList, Help: "globs of paths to leave alone, from the repository's root: gen/**"},
		{Key: "exclude_calls", Kind: language.TextList, Help: "globs of calls to leave alone: metrics.*"},
		{Key: "skip_noise", Kind: language.Boolean, Help: "leave out logging, messages and the like"},
		{Key: "weakened", Kind: language.Boolean, Help: "when a change deletes or loosens tests, find what they no longer catch"},
		{Key: "witnesses", Kind: language.Boolean, Help: "look for a call that goes wrong with each unnoticed change, also where fail_on does not need one"},
		{Key: "timeout_floor_ms", Kind: wholeNumber, Help: "the shortest deadline that tests get"},
		{Key: "memory_limit_mb", Kind: wholeNumber, Help: "for each worker; 0 is no limit; unset, they share a quarter of the machine"},
		{Key: "setup", Kind: language.Text, Help: "a shell command run in kalku's copy of the project before any test"},
		{Key: "known_failures", Kind: language.TextList, Help: "names of tests that may fail with no change made, in which * stands for any text"},
		{Key: "leave_out", Kind: language.TextList, Help: "globs of ignored paths that the tests do not need, and that kalku then does not copy"},
		{Key: "confine", Kind: language.Boolean, Help: "let tests write only in kalku's copy, its temporary folder and the toolchains' caches"},
	}},
	{"score", []language.Setting{
		{Key: "fail_on", Kind: language.TextList, Help: "the outcomes that fail the gate; [] only advises"},
		{Key: "threshold", Kind: number, Help: "from 0 to 1; when set, survivors gate only through the score"},
		{Key: "ratchet", Kind: language.Boolean, Help: "fail an --all run that scores below .kalku/score"},
		{Key: "allow_partial", Kind: language.Boolean, Help: "let a run pass that --limit or --budget cut short"},
	}},
	{"review", []language.Setting{
		{Key: "max_comments", Kind: wholeNumber, Help: "the most review comments on a pull request"},
	}},
}

var namedKeys = map[string][]language.Setting{
	workersTable: {{Key: "command", Kind: language.TextList}, {Key: "extensions", Kind: language.TextList}, {Key: "manifests", Kind: language.TextList}},
	foreignTable: {{Key: "command", Kind: language.Text}, {Key: "report", Kind: language.Text}, {Key: "files", Kind: language.TextList}},
}

// Tables lists every table with fixed keys: kalku's own, then one for each language.
func Tables(languages []language.Language) []Table {
	tables := slices.Clone(ownTables)
	for _, l := range languages {
		tables = append(tables, Table{l.Name, l.Settings})
	}
	return tables
}

// keyError is a fault in one key. The key is kept so that the error can name its line in the file.
type keyError struct{ key, message string }

func (e *keyError) Error() string { return e.message }

func faultIn(key, format string, args ...any) error {
	return &keyError{key, key + fmt.Sprintf(format, args...)}
}

func unknownKey(key string, tables []Table) error {
	_, leaf, _ := strings.Cut(key, ".")
	nearest, least := workersTable, levenshtein.ComputeDistance(key, workersTable)
	consider := func(known string, distance int) {
		if distance < least {
			nearest, least = known, distance
		}
	}
	consider(foreignTable, levenshtein.ComputeDistance(key, foreignTable))
	for _, table := range tables {
		if leaf == "" {
			consider(table.Name, levenshtein.ComputeDistance(key, table.Name))
		}
		for _, setting := range table.Keys {
			known := table.Name + "." + setting.Key
			consider(known, levenshtein.ComputeDistance(key, known))
			// A key that is spelled right but stands in the wrong table, or in none, also counts as near.
			consider(known, 1+levenshtein.ComputeDistance(key[strings.LastIndex(key, ".")+1:], setting.Key))
		}
	}
	return &keyError{key, fmt.Sprintf("unknown key %q; the nearest known key is %q", key, nearest)}
}

func fits(kind language.Kind, value any) bool {
	switch value := value.(type) {
	case string:
		return kind == language.Text
	case bool:
		return kind == language.Boolean
	case int64:
		return kind == wholeNumber || kind == number
	case float64:
		return kind == number
	case []any:
		return kind == language.TextList && !slices.ContainsFunc(value, func(item any) bool { return !fits(language.Text, item) })
	default:
		return false
	}
}
