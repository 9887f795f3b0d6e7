package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kalku/action/internal/language"
)

// Load reads the nearest file from dir up to the root, or returns Default if there is none.
// dir and the paths given to read are relative to the root, with slashes.
func Load(read func(path string) ([]byte, error), dir string, languages []language.Language) (Config, error) {
	for dir = path.Clean(dir); ; dir = path.Dir(dir) {
		name := path.Join(dir, FileName)
		content, err := read(name)
		switch {
		case err == nil:
			c, err := parse(name, content, languages)
			c.Run.SetupDir = dir
			for name, driver := range c.Foreign {
				driver.Dir = dir
				c.Foreign[name] = driver
			}
			return c, err
		case !errors.Is(err, fs.ErrNotExist):
			return Config{}, fmt.Errorf("cannot read %s: %w", name, err)
		case dir == path.Dir(dir):
			return Default(), nil
		}
	}
}

func parse(name string, content []byte, languages []language.Language) (Config, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", name, err)
	}
	c, err := decode(content, Tables(languages))
	if err == nil {
		return c, nil
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return Config{}, fmt.Errorf("%s:%d: not valid TOML: %s", name, line, strings.TrimPrefix(syntax.Error(), "toml: "))
	}
	if fault, ok := errors.AsType[*keyError](err); ok {
		return Config{}, fmt.Errorf("%s:%d: %w", name, lineOf(content, fault.key), err)
	}
	return Config{}, fmt.Errorf("%s: %w", name, err)
}

func decode(content []byte, tables []Table) (Config, error) {
	var document map[string]any
	if err := toml.Unmarshal(content, &document); err != nil {
		return Config{}, err
	}
	if err := checkDocument(document, tables); err != nil {
		return Config{}, err
	}
	c := Default()
	if err := toml.Unmarshal(content, &c); err != nil {
		return Config{}, err
	}
	for name, value := range document {
		if settings, ok := value.(map[string]any); ok && !isOwnTable(name) {
			c.setLanguage(name, settings)
		}
	}
	return c, c.Check()
}

// checkDocument refuses unknown keys, and values of the wrong kind.
func checkDocument(document map[string]any, tables []Table) error {
	plugIns, _ := document[workersTable].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(document)) {
		var err error
		known := slices.IndexFunc(tables, func(t Table) bool { return t.Name == name })
		switch {
		case name == workersTable && plugIns == nil:
			err = faultIn(name, " holds tables such as [workers.lua]; the number of workers is workers under [run]")
		case namedKeys[name] != nil:
			err = checkNamed(name, document[name])
		case plugIns[name] != nil && !isOwnTable(name):
			// Only a plugged-in worker knows the keys of its own table.
		case known >= 0:
			err = checkTable(tables[known], document[name], tables)
		default:
			err = unknownKey(name, tables)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkNamed(family string, value any) error {
	named, ok := value.(map[string]any)
	if !ok {
		return faultIn(family, " holds tables: write [%s.NAME] above their keys", family)
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		table := Table{family + "." + name, namedKeys[family]}
		if _, ok := named[name].(map[string]any); !ok {
			return faultIn(table.Name, " belongs in a table with a name: write [%s.NAME] above it", family)
		}
		if err := checkTable(table, named[name], []Table{table}); err != nil {
			return err
		}
	}
	return nil
}

func checkTable(table Table, value any, tables []Table) error {
	values, ok := value.(map[string]any)
	if !ok {
		return faultIn(table.Name, " must be a table: write [%s] above its keys", table.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(table.Keys, func(s language.Setting) bool { return s.Key == key })
		if i < 0 {
			return unknownKey(table.Name+"."+key, tables)
		}
		if kind := table.Keys[i].Kind; !fits(kind, values[key]) {
			return faultIn(table.Name+"."+key, " must be %s", kind)
		}
	}
	return nil
}

func isOwnTable(name string) bool {
	return namedKeys[name] != nil || slices.ContainsFunc(ownTables, func(t Table) bool { return t.Name == name })
}
