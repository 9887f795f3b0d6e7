package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/kalku/action/internal/language"
)

// Guard keeps a pull request from loosening its own gate: [score], [workers], [foreign] and the keys that
// choose sites come from base, and the rest from head. changed describes each setting in which the two differ.
func Guard(base, head Config, languages []language.Language) (merged Config, changed []string) {
	merged = base
	merged.Review = head.Review
	merged.Run.Workers = head.Run.Workers
	merged.Run.TimeoutFloorMS = head.Run.TimeoutFloorMS
	merged.Run.MemoryLimitMB = head.Run.MemoryLimitMB
	merged.Run.Setup, merged.Run.SetupDir = head.Run.Setup, head.Run.SetupDir
	// A pull request may confine its tests, but may not free them.
	merged.Run.Confine = base.Run.Confine || head.Run.Confine

	merged.Languages = nil
	for _, l := range languages {
		settings := map[string]any{}
		for _, setting := range l.Settings {
			from := head
			if setting.ChoosesSites {
				from = base
			}
			if value, ok := from.Languages[l.Name][setting.Key]; ok {
				settings[setting.Key] = value
			}
		}
		merged.setLanguage(l.Name, settings)
	}
	// Any key of a plugged-in worker might choose sites.
	for name := range base.Workers {
		delete(merged.Languages, name)
		merged.setLanguage(name, base.Languages[name])
	}
	return merged, differences(base.Values(), head.Values(), merged.Values())
}

func differences(base, head, merged map[string]string) []string {
	keys := maps.Clone(base)
	maps.Copy(keys, head)
	shown := func(values map[string]string, key string) string {
		if value, ok := values[key]; ok {
			return value
		}
		return "unset"
	}
	var changed []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if base[key] == head[key] {
			continue
		}
		effect := "in effect"
		if merged[key] != head[key] {
			effect = "ignored until merged"
		}
		changed = append(changed, fmt.Sprintf("%s: %s -> %s (%s)", key, shown(base, key), shown(head, key), effect))
	}
	return changed
}

// Values gives every setting that has a value, by dotted key, as TOML would write it.
func (c Config) Values() map[string]string {
	values := map[string]string{}
	addFields := func(table string, fields any) {
		for field, value := range reflect.ValueOf(fields).Fields() {
			key, unset := field.Tag.Get("toml"), value.Kind() == reflect.Pointer && value.IsNil()
			if key != "-" && !unset {
				values[table+"."+key] = written(value.Interface())
			}
		}
	}
	addFields("run", c.Run)
	addFields("score", c.Score)
	addFields("review", c.Review)
	for name, worker := range c.Workers {
		addFields(workersTable+"."+name, worker)
	}
	for name, driver := range c.Foreign {
		addFields(foreignTable+"."+name, driver)
	}
	for name, settings := range c.Languages {
		for key, value := range settings {
			values[name+"."+key] = written(value)
		}
	}
	return values
}

func written(value any) string {
	var text strings.Builder
	if err := toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{"v": value}); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(strings.TrimPrefix(text.String(), "v = "))
}

func (c *Config) setLanguage(name string, settings map[string]any) {
	if len(settings) == 0 {
		return
	}
	if c.Languages == nil {
		c.Languages = map[string]map[string]any{}
	}
	c.Languages[name] = settings
}
