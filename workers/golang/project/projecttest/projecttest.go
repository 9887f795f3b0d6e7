// Package projecttest loads fixtures for the tests of the packages that read a project.
package projecttest

import (
	"os"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kalku/action/workers/golang/project"
)

// Unpack writes a fixture to a new folder, and returns that and the names of the files.
func Unpack(t *testing.T, fixture string) (tree string, names []string) {
	t.Helper()
	archive, err := txtar.ParseFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	tree = t.TempDir()
	if err := os.CopyFS(tree, files); err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		names = append(names, file.Name)
	}
	return tree, names
}

// Load type-checks a fixture that is one module, as if all its files had changed.
func Load(t *testing.T, fixture string) *project.Project {
	t.Helper()
	tree, names := Unpack(t, fixture)
	loaded, err := project.Load(t.Context(), project.Tool{Tree: tree}, []string{"go.mod"}, names)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}
