package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func writeFiles(t *testing.T, root string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestOnlyWorkspacesThatSeeTheChangeAreKept(t *testing.T) {
	t.Setenv("GOWORK", "")
	tree := writeFiles(t, t.TempDir(), map[string]string{
		"svc/go.work":  "use ./a\nuse ./b\n",
		"svc/a/go.mod": "module a\n", "svc/b/go.mod": "module b\n", "svc/apart/go.mod": "module apart\n",
		"app/go.mod":    "module app\nreplace a => ../svc/a\n",
		"broken/go.mod": "modul\n",
	})
	manifests := []string{"app/go.mod", "broken/go.mod", "svc/a/go.mod", "svc/apart/go.mod", "svc/b/go.mod"}
	found, err := findWorkspaces(tree, manifests, []string{"svc/a/x/x.go"})
	var got []string
	for _, w := range found {
		got = append(got, strings.Join(slices.Concat([]string{w.Dir}, w.Env, w.patterns()), " "))
	}
	if want := []string{"app GOWORK=off ./... a/...", "svc ./a/... ./b/..."}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := findWorkspaces(tree, manifests, []string{"broken/x.go"}); err == nil {
		t.Error("the changed module's malformed go.mod gave no error")
	}
}

func TestRelocate(t *testing.T) {
	home := t.TempDir()
	origin := filepath.Join(home, "my repo")
	const untouched = "module   v\nreplace far => ../../vendored\n"
	files := map[string]string{
		"app/go.mod": "module app\nreplace far => ../../far\nreplace near => ../near\nreplace abs => \"" + origin + "/near\"\n",
		"v/go.mod":   untouched, "v/vendor/modules.txt": "",
	}
	writeFiles(t, origin, files)
	writeFiles(t, home, map[string]string{"go.work": "use \"./my repo/app\"\nuse ./sibling\n", "other.work": "use \"./my repo/v\"\n"})

	for gowork, wantWork := range map[string]string{"": "use ./app use " + home + "/sibling", home + "/other.work": "use ./v", "off": ""} {
		tree := writeFiles(t, t.TempDir(), files)
		read := func(name string) string {
			content, _ := os.ReadFile(filepath.Join(tree, name))
			return string(content)
		}
		words := func(name string) string { return strings.Join(strings.Fields(read(name)), " ") }
		// A session prepares the same tree again.
		for range 2 {
			external, err := Relocate(tree, origin, gowork, []string{"app/go.mod", "v/go.mod"})
			if err != nil || !slices.Contains(external.Modules, home+"/far") || slices.Contains(external.Files, home+"/go.work") != (gowork == "") {
				t.Errorf("GOWORK=%s: %+v, %v", gowork, external, err)
			}
			want := "module app replace far => " + home + "/far replace near => ../near replace abs => ../near"
			if words("app/go.mod") != want || words("go.work") != wantWork || read("v/go.mod") != untouched {
				t.Errorf("GOWORK=%s:\n%s\n%s\n%s", gowork, read("app/go.mod"), read("go.work"), read("v/go.mod"))
			}
		}
	}
}

func TestFoldersOutside(t *testing.T) {
	dependencies := Dependencies{
		"fmt": {Dir: "/goroot/fmt", Standard: true}, "vendored": {Dir: "/tree/vendor/v"}, "missing": {},
		"a": {Dir: "/cache/a@v1"}, "a/b": {Dir: "/cache/a@v1/b"}, "lib/x": {Dir: "/lib/x"}, "near": {Dir: "/tree2"},
	}
	if got := dependencies.FoldersOutside("/tree", []string{"/lib"}); !slices.Equal(got, []string{"/cache/a@v1", "/lib", "/tree2"}) {
		t.Errorf("got %q", got)
	}
}

func TestProgramName(t *testing.T) {
	for path, want := range map[string]string{"x.org/tool": "tool", "x.org/tool/v2": "tool", "x.org/tool/v1": "v1", "v2": "v2"} {
		if got := ProgramName(path); got != want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}

func TestOnlyTheCompilersRefusalBlamesTheSource(t *testing.T) {
	for output, want := range map[string]bool{
		"# m\n./a.go:3:9: invalid array length":               true,
		"./a.go:3:8: could not import fmt (not a Go object)":  false,
		"write $WORK/b001/_pkg_.a: no space left on device":   false,
		"m: /go/pkg/tool/linux_amd64/compile: signal: killed": false,
		"link: cannot open file /cache/ab-d: no such file":    false,
	} {
		if (&Failure{Output: output}).BlamesSource() != want {
			t.Errorf("%q: want %v", output, want)
		}
	}
}

func TestADamagedBuildCacheIsNamed(t *testing.T) {
	export := filepath.Join(writeFiles(t, t.TempDir(), map[string]string{"ab-d": "garbage"}), "ab-d")
	p := &Project{Toolchain: Toolchain{Version: "go1.22"}, Dependencies: Dependencies{"fmt": {ImportPath: "fmt", Export: export}}}
	if _, err := p.importDependency("fmt"); err == nil || !strings.Contains(p.check(t.Context()).Error(), "go clean -cache") {
		t.Errorf("got %v", err)
	}
}
