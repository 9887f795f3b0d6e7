package language

import (
	"context"
	"regexp"
)

// Runtime is a compiler or interpreter whose version a project can pin.
type Runtime struct {
	Name string
	// Version is a command whose output has the version as its first number. The program is in bin under a home.
	Version []string
	// HomeVariable, if the tools have one, names the home that they take in place of the one on PATH.
	HomeVariable string
	// Oldest is the first version that the worker supports.
	Oldest string
	// Rules find what a project says of the version. Of several pins, the first that fits wins.
	Rules []VersionRule
	// Releases are tried in turn for a project that gives a range and no pin, before the versions that the range names.
	Releases []string
	// Installers are tried in turn.
	Installers []Installer
	// Activate returns the NAME=value pairs that select a choice, whose bin is already first on PATH. It may be nil.
	Activate func(context.Context, Choice) ([]string, error)
	// Setting, if a project has it in the language's table, names the program, and so leaves nothing to choose.
	Setting string
	// HostStep is the step of a workflow that installs a version, with %s for that version.
	HostStep string
}

// VersionRule finds a pin or a range in a file of the project's folder, or else of the nearest folder above it.
type VersionRule struct {
	Files []string
	// InModules also looks in those of the project's manifests that have one of these names.
	InModules bool
	// Pattern has the version or range as its first group. Text that Ignore matches is not searched; it may be nil.
	Pattern, Ignore *regexp.Regexp
	// Range turns the group into a range as npm writes them. It is nil for a pin.
	Range func(text string) string
	// Pin turns the group into a version, or into "" for none. It may be nil.
	Pin func(text string) string
}

// Installer puts one version of a runtime in a folder.
type Installer struct {
	// Command may leave in scratch what is of no use afterwards.
	Command func(want Pin, dir, scratch string) []string
	// Home is a glob, from the folder, of the one that holds bin.
	Home string
}

// Pin is a version that a project asks for: some leading numbers, or a name such as stable.
type Pin struct {
	Version string
	// File is where it is written, from the repository's root, and Content is that file's text.
	File, Content string
}

// Choice is the version of a runtime that a run uses.
type Choice struct {
	// Pins are all that the projects have, whether they could be followed or not.
	Pins []Pin
	// Home is empty for the machine's own version.
	Home string
	// SetupDir is empty unless a setup command will run. It is a folder for what that command installs,
	// which later runs get again while the version, the command and the manifests are the same.
	SetupDir string
}

// FirstWord is the rule for a file that holds only a version, such as .nvmrc.
func FirstWord(files ...string) VersionRule {
	return VersionRule{Files: files, Pattern: regexp.MustCompile(`\A(?:\s|#.*\n)*v?([^\s#]+)`)}
}

// ToolVersions is the rule for the file of asdf and mise. tool and version are regular expressions, the second with a group.
func ToolVersions(tool, version string) VersionRule {
	return VersionRule{Files: []string{".tool-versions"}, Pattern: regexp.MustCompile(`(?m)^[ \t]*(?:` + tool + `)[ \t]+` + version)}
}

// AtLeast is the Range of a lower bound.
func AtLeast(version string) string { return ">=" + version }

// FromCondaForge installs a package of conda-forge, which has ready builds where an ecosystem's own tools would compile one.
func FromCondaForge(name, home string) Installer {
	return Installer{Home: home, Command: func(want Pin, dir, scratch string) []string {
		return []string{
			"micromamba", "create", "--yes", "--quiet", "--root-prefix", scratch, "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", name + "=" + want.Version,
		}
	}}
}

// CondaForgeHost is the registry of FromCondaForge.
const CondaForgeHost = "conda.anaconda.org"
