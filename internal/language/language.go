// Package language describes a worker to the rest of kalku: which files are its own and how it starts.
package language

import (
	"cmp"
	"context"
	"io"
)

// Language is all that kalku knows of one language.
type Language struct {
	Name string
	// Variant names its image and its variant of the Action, and Title is what people call it. Both may be left to follow from Name.
	Variant, Title string
	// Extensions are the endings of its source files, with the dot.
	Extensions []string
	// Manifests are globs of the file names that mark a project. With none, the repository is one project.
	Manifests []string
	Grouping  Grouping
	// Optional marks a language that many projects of other languages hold a little of. Beside such a project, one of
	// its own that cannot be run is unmeasured, which is no error. A file that [foreign] claims is left to that.
	Optional bool
	// Members lists the folders within a project, from its own, that are projects too. It may be nil.
	Members func(Launch) []string
	// Disposable names folders of build output or installed packages. Where git tracks
	// nothing in one, it is not copied to the reni.
	Disposable []string
	// Tests lets kalku tell which tests a change edits.
	Tests     TestSyntax
	Source    Source
	Toolchain Toolchain
	// Settings are the keys of its table in .kalku.toml.
	Settings []Setting
	// Command returns the worker's command line, first unpacking or building the worker
	// under Launch.Cache if need be. Its error names what is missing and the fix.
	Command func(context.Context, Launch) ([]string, error)
	// Serve is set for a worker that is part of kalku's own binary. Command then starts that binary with Subcommand.
	Serve      func(in io.Reader, out io.Writer) (exit int)
	Subcommand string
	// Doctor looks for what a run of this project would need, without running it. It may be nil.
	Doctor func(context.Context, Launch) []Check
}

// VariantName is the folder of its variant of the Action, and the Dockerfile's target for it.
func (l Language) VariantName() string { return cmp.Or(l.Variant, l.Name) }

// Grouping says which manifests make one project, served by one pool of workers.
type Grouping int

const (
	// Outermost makes a project of each manifest's folder with all below it.
	Outermost Grouping = iota
	// Nearest makes a project of each manifest's folder, less the projects below it.
	Nearest
	// Together makes one project of all manifests; the worker tells its modules apart.
	Together
)

// Launch is what starting a worker may depend on.
type Launch struct {
	// Origin is the user's checkout and Project a folder in it, relative and with slashes.
	Origin, Project string
	// Cache is the language's directory that outlives a run.
	Cache    string
	Settings map[string]any
}

// Setting is one key of a language's table.
type Setting struct {
	Key  string
	Kind Kind
	Help string
	// ChoosesSites marks keys that decide what is mutated, which a pull request may not set for itself.
	ChoosesSites bool
}

// Kind is the type of a setting's value, in the words an error message uses.
type Kind string

// The kinds of value a setting can have.
const (
	Text     Kind = "a string"
	TextList Kind = "a list of strings"
	Boolean  Kind = "true or false"
)

// Check is one line of kalku doctor. Fix is empty when the thing was found.
type Check struct {
	Name, Found, Fix string
}
