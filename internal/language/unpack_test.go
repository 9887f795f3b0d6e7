package language_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/kalku/action/internal/language"
)

func TestAWorkerIsBuiltAgainOnlyWhenItsFolderIsDamaged(t *testing.T) {
	t.Setenv(language.PrebuiltEnv, "")
	cache, builds := t.TempDir(), 0
	unpack := func() (program string) {
		dir, err := language.Unpack(cache, fstest.MapFS{"main.src": {Data: []byte("source")}}, "", func(dir string) error {
			builds++
			return os.WriteFile(filepath.Join(dir, "program"), []byte("built"), 0o755)
		})
		program = filepath.Join(dir, "program")
		if content, _ := os.ReadFile(program); err != nil || string(content) != "built" {
			t.Fatalf("the program is %q (error %v)", content, err)
		}
		return program
	}
	program := unpack()
	for _, c := range []struct {
		name   string
		change func() error
		builds int
	}{
		{"a file was added", func() error { return os.WriteFile(program+".log", nil, 0o644) }, 1},
		{"a file was filled with zeros", func() error { return os.WriteFile(program, make([]byte, 5), 0o755) }, 2},
		{"a file was removed", func() error { return os.Remove(program) }, 3},
	} {
		if err := c.change(); err != nil {
			t.Fatal(err)
		}
		if unpack(); builds != c.builds {
			t.Errorf("after %s: %d builds, not %d", c.name, builds, c.builds)
		}
	}
}
