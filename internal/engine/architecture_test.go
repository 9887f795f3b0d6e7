package engine_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kalku/action/workers"
)

// eachSource calls visit for every Go file of the repository that is no test and no fixture.
func eachSource(t *testing.T, visit func(name, text string, file *ast.File)) {
	t.Helper()
	repository := os.DirFS("../..")
	must(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(repository, name)
		must(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		visit(name, string(text), file)
		return err
	}))
}

// layers lists the engine's packages from the bottom up. Each may import only those before it.
var layers = []string{
	"internal/engine/discover", "internal/engine/workspace", "internal/engine/workerpool", "internal/engine/plan", "internal/engine/coverage",
	"internal/engine/selection", "internal/engine/judge", "internal/engine/textpatch", "internal/engine/witness", "internal/engine/verdictcache", "internal/engine",
}

// foundations are the other packages that the engine may import.
var foundations = strings.Fields("cache config confine diffscope environment git language process protocol reni report sealed sparse spell timeouts waiver")

func TestNoPackageOfTheEngineImportsOneAboveIt(t *testing.T) {
	eachSource(t, func(name, _ string, file *ast.File) {
		dir := path.Dir(name)
		layer, isFoundation := slices.Index(layers, dir), slices.Contains(foundations, strings.TrimPrefix(dir, "internal/"))
		if layer < 0 && strings.HasPrefix(dir, "internal/engine") {
			t.Errorf("%s is in no layer", dir)
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			own, ours := strings.CutPrefix(imported, "github.com/kalku/action/")
			allowed := slices.Contains(foundations, strings.TrimPrefix(own, "internal/")) || slices.Contains(layers[:max(layer, 0)], own)
			if (layer >= 0 || isFoundation) && ((ours && !allowed) || strings.Contains(imported, "go-github")) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	})
}

func TestTheEngineAndDiffscopeNameNoLanguageAndNothingOfGitHub(t *testing.T) {
	words := []string{"(?i:github|golang|javascript|typescript|node_modules|pytest|cargo|maven|gradle)"}
	for _, known := range workers.All {
		if known.Name != "go" {
			words = append(words, `\b(?i:`+known.Name+`)\b`)
		}
		for _, name := range slices.Concat(known.Extensions, known.Manifests, known.Source.SkipAnywhere, known.Source.SkipBesideManifest) {
			words = append(words, regexp.QuoteMeta(strconv.Quote(name)))
		}
	}
	forbidden, importLine := regexp.MustCompile(strings.Join(words, "|")), regexp.MustCompile(`(?m)^(import)?\s+(\w+ )?"[\w.]+/.*"$`)
	eachSource(t, func(name, text string, _ *ast.File) {
		if strings.HasPrefix(name, "internal/engine/") || strings.HasPrefix(name, "internal/diffscope/") {
			if found := forbidden.FindString(importLine.ReplaceAllString(text, "")); found != "" {
				t.Errorf("%s names %s", name, found)
			}
		}
	})
}

func TestNoTypeHasMethodsInMoreThanThreeFiles(t *testing.T) {
	files := map[string][]string{}
	eachSource(t, func(name, _ string, file *ast.File) {
		for _, declaration := range file.Decls {
			method, ok := declaration.(*ast.FuncDecl)
			if !ok || method.Recv == nil {
				continue
			}
			ast.Inspect(method.Recv.List[0].Type, func(node ast.Node) bool {
				if receiver, ok := node.(*ast.Ident); ok {
					key := path.Dir(name) + "." + receiver.Name
					files[key] = slices.Compact(append(files[key], path.Base(name)))
				}
				return true
			})
		}
	})
	for receiver, names := range files {
		if len(names) > 3 {
			t.Errorf("%s has methods in %q", receiver, names)
		}
	}
}
