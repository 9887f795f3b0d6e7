// Package javascript starts the worker for JavaScript and TypeScript, whose source it carries, on the user's Node.js.
package javascript

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

//go:embed worker/main.js worker/src worker/package.json worker/package-lock.json
var embedded embed.FS

// Language is JavaScript and TypeScript on Node.js 20 and newer, tested with Vitest, Jest or node:test.
var Language = language.Language{
	Name:       "javascript",
	Variant:    "node",
	Title:      "JavaScript and TypeScript",
	Extensions: []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"},
	Manifests:  []string{"package.json"},
	Grouping:   language.Outermost,
	Optional:   true,
	Disposable: []string{"node_modules", "coverage", ".next", ".turbo", ".parcel-cache", ".nyc_output", ".stryker-tmp"},
	Tests: language.TestSyntax{
		Files:    regexp.MustCompile(`((^|/)(tests?|__tests__|specs?)/.*|[._-](test|spec)|(^|/)test(-[^/]*)?)\.[cm]?[jt]sx?$`),
		Silences: regexp.MustCompile(`\.(only|todo|fails|failing|runIf)\b|\b(x|f)(it|test|describe)\b|\b(only|todo):`),
		Imports:  regexp.MustCompile(`^\s*(import\b|(const|let|var) .*\brequire\()`),
		Opening:  regexp.MustCompile("(?m)^[ \t]*(?:await )?(?:[xf]?it|x?test|t\\.test)(?:\\.\\w+)*\\(\\s*['\"`]([^'\"`%$\\\\\n]*)"),
		Beside:   true,
	},
	Source: language.Source{
		Lexer: &language.Lexer{
			Starts: "/\"'`", Comment: language.SlashComment,
			// Whether a slash starts a pattern takes a parser to tell. Taking a division for one only makes its spaces count.
			Literals: []string{language.DoubleQuoted, language.SingleQuoted, "`(?:[^`\\\\]|\\\\.)*`", `/(?:[^/\\\n]|\\.)+/`},
		},
		Generated:          language.GeneratedMark,
		SkipAnywhere:       []string{"testdata", "__fixtures__", "bower_components"},
		SkipBesideManifest: []string{"vendor"},
	},
	Toolchain: toolchainTraits,
	Settings: []language.Setting{
		{Key: "test_script", Kind: language.Text, Help: `the script in package.json that runs the tests; by default "test"`},
		{Key: "runner", Kind: language.Text, Help: `"vitest", "jest" or "node"; by default, whichever the test script starts`},
		{Key: "test_args", Kind: language.TextList, Help: "arguments for the runner, in place of those in the test script"},
	},
	Command: command,
	Doctor:  doctor,
}

func command(ctx context.Context, given language.Launch) ([]string, error) {
	node, _, err := findNode(ctx, given)
	if err != nil {
		return nil, err
	}
	source, err := fs.Sub(embedded, "worker")
	if err != nil {
		return nil, err
	}
	worker, err := language.Unpack(given.Cache, source, "", func(dir string) error { return installParser(ctx, dir) })
	return []string{node, filepath.Join(worker, "main.js")}, err
}

// installParser installs the worker's own dependencies by its lock file.
func installParser(ctx context.Context, dir string) error {
	npm := exec.CommandContext(ctx, "npm", "ci", "--omit=dev", "--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--prefer-offline")
	npm.Dir = dir
	// Under npm run, these would point npm at the user's project.
	npm.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "npm_config_local_prefix=") || strings.HasPrefix(variable, "npm_config_workspace")
	})
	if output, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot install the parser of kalku's JavaScript worker, which needs npm and, once, its registry: %w\n%s", err, output)
	}
	// The parser needs these only for its type declarations, and they would be checked at every start.
	return os.RemoveAll(filepath.Join(dir, "node_modules", "@babel", "types"))
}
