// Package projecttest loads fixtures for the tests of the packages that read a project.
package projecttest

import (
	"os"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kalku/action/workers/golang/project"
)

// Load type-checks a fixture that is one module, as if all its files had changed.
func Load(t *testing.T, fixture string) *project.Project {
	t.Helper()
	archive, err := txtar.ParseFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	tree := t.TempDir()
	if err := os.CopyFS(tree, files); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, file := range archive.Files {
		names = append(names, file.Name)
	}
	loaded, err := project.Load(t.Context(), project.Tool{Tree: tree}, []string{"go.mod"}, names)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}
