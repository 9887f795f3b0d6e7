// Package config reads .kalku.toml.
package config

import "github.com/kalku/action/internal/spell"

// FileName is the configuration file's name.
const FileName = ".kalku.toml"

// Config is the file's settings over the defaults.
type Config struct {
	Run     Run               `toml:"run" json:"run"`
	Score   Score             `toml:"score" json:"score"`
	Review  Review            `toml:"review" json:"review"`
	Workers map[string]Worker `toml:"workers" json:"workers,omitempty"`
	Foreign map[string]Driver `toml:"foreign" json:"foreign,omitempty"`
	// Languages holds the tables [go], [python] and so on, as their workers get them.
	Languages map[string]map[string]any `toml:"-" json:"languages,omitempty"`
}

// Run says what is cast, and within which limits.
type Run struct {
	Spells []string `toml:"spells" json:"spells"`
	// Workers is 0 for one per available core.
	Workers        int      `toml:"workers" json:"workers"`
	Exclude        []string `toml:"exclude" json:"exclude"`
	ExcludeCalls   []string `toml:"exclude_calls" json:"exclude_calls"`
	LeaveOut       []string `toml:"leave_out" json:"leave_out,omitempty"`
	SkipNoise      bool     `toml:"skip_noise" json:"skip_noise"`
	Weakened       bool     `toml:"weakened" json:"weakened"`
	Witnesses      bool     `toml:"witnesses" json:"witnesses"`
	TimeoutFloorMS int      `toml:"timeout_floor_ms" json:"timeout_floor_ms"`
	// MemoryLimitMB is nil for a share of the machine, and 0 for no limit.
	MemoryLimitMB *int   `toml:"memory_limit_mb" json:"memory_limit_mb"`
	Setup         string `toml:"setup" json:"setup"`
	Confine       bool   `toml:"confine" json:"confine"`
	// KnownFailures are globs of the names of tests that may be red.
	KnownFailures []string `toml:"known_failures" json:"known_failures"`
	// SetupDir is where Setup runs, from the root: the folder of the file that was read.
	SetupDir string `toml:"-" json:"setup_dir,omitempty"`
}

// Score says what fails the gate.
type Score struct {
	FailOn       []string `toml:"fail_on" json:"fail_on"`
	Threshold    *float64 `toml:"threshold" json:"threshold"`
	Ratchet      bool     `toml:"ratchet" json:"ratchet"`
	AllowPartial bool     `toml:"allow_partial" json:"allow_partial"`
}

// Review limits what is posted on a pull request.
type Review struct {
	MaxComments int `toml:"max_comments" json:"max_comments"`
}

// Worker plugs in a worker of the user's own.
type Worker struct {
	Command    []string `toml:"command" json:"command"`
	Extensions []string `toml:"extensions" json:"extensions"`
	Manifests  []string `toml:"manifests" json:"manifests"`
}

// Driver runs another framework, whose findings are then gated like kalku's own.
type Driver struct {
	// Command is for the shell, and writes Report in the Stryker schema. Files are globs of what it mutates.
	Command string   `toml:"command" json:"command"`
	Report  string   `toml:"report" json:"report"`
	Files   []string `toml:"files" json:"files"`
	// Dir is where all three start, from the root: the folder of the file that was read.
	Dir string `toml:"-" json:"dir"`
}

// Default is the configuration of a project without a file.
func Default() Config {
	return Config{
		Run:    Run{Spells: spell.Defaults(), SkipNoise: true, Weakened: true, Witnesses: true, TimeoutFloorMS: 500},
		Score:  Score{FailOn: []string{"survived", "no_coverage"}},
		Review: Review{MaxComments: 10},
	}
}
