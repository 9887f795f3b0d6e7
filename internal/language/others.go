package language

import (
	"path"
	"regexp"
)

// others gives, by file ending, the programming languages that kalku can name but has no worker for.
// A worker for one of them takes precedence.
var others = func() map[string]string {
	byEnding := map[string]string{}
	for name, endings := range map[string][]string{
		"C": {".c", ".h"}, "C++": {".cc", ".cpp", ".cxx", ".hh", ".hpp"}, "C#": {".cs"}, "Clojure": {".clj", ".cljc", ".cljs"},
		"Cython": {".pyx"}, "Dart": {".dart"}, "Erlang": {".erl"}, "F#": {".fs"}, "Fortran": {".f90"}, "Gleam": {".gleam"},
		"Groovy": {".groovy"}, "Haskell": {".hs"}, "JavaScript": {".js", ".jsx", ".mjs", ".cjs"}, "Julia": {".jl"}, "Kotlin": {".kt"},
		"Lua": {".lua"}, "Objective-C": {".m", ".mm"}, "OCaml": {".ml"}, "Perl": {".pl", ".pm"}, "PHP": {".php"}, "PowerShell": {".ps1"},
		"R": {".r", ".R"}, "Ruby": {".rb"}, "Scala": {".scala"}, "shell": {".sh", ".bash"}, "Solidity": {".sol"}, "Svelte": {".svelte"},
		"Swift": {".swift"}, "TypeScript": {".ts", ".tsx", ".mts", ".cts"}, "Vue": {".vue"}, "Zig": {".zig"},
	} {
		for _, ending := range endings {
			byEnding[ending] = name
		}
	}
	return byEnding
}()

// otherNonSource matches the usual names of tests, declarations and bundles in those languages.
var otherNonSource = regexp.MustCompile(`(^|/)(tests?|__tests__|spec)/|[._](test|spec|d|min)\.\w+$`)

// IsOtherNonSource reports whether a file has such a name.
func IsOtherNonSource(file string) bool { return otherNonSource.MatchString(file) }

// Other names the language of a source file that no worker takes. It is "" for any other file.
func Other(file string) string {
	if IsOtherNonSource(file) {
		return ""
	}
	return others[path.Ext(file)]
}

// IsOtherPackages reports whether a folder of this name holds the installed packages of one of those languages.
func IsOtherPackages(name string) bool { return name == "node_modules" }
