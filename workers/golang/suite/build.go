package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kalku/action/workers/golang/inject"
	"github.com/kalku/action/workers/golang/project"
)

// harnessFile is the test file that brings the harness into a suite.
const harnessFile = "kalku_harness_test.go"

// Overlay is a folder of files that the go command sees in place of the tree's, laid out like it.
type Overlay struct {
	Dir   string
	Files []string
}

// StoreFiles writes files, given by their paths in the tree, to a new folder of parent.
func StoreFiles(parent string, files map[string][]byte) (Overlay, error) {
	dir, err := os.MkdirTemp(parent, "overlay")
	if err != nil {
		return Overlay{}, err
	}
	for name, content := range files {
		if err := writeFile(filepath.Join(dir, name), content); err != nil {
			return Overlay{}, err
		}
	}
	return Overlay{Dir: dir, Files: slices.Collect(maps.Keys(files))}, nil
}

// Read returns what StoreFiles was given.
func (o Overlay) Read() (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for _, name := range o.Files {
		if files[name], err = os.ReadFile(filepath.Join(o.Dir, name)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// withHarness adds to some changed files what the suites of one workspace need to be run by kalku.
func withHarness(tree string, suites []*Suite, changed map[string][]byte) (map[string][]byte, error) {
	host := suites[0].Workspace.Host
	injected, err := inject.Files(host.Path)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	maps.Copy(files, changed)
	for name, content := range injected {
		files[path.Join(host.Dir, name)] = content
	}
	harness := inject.Harness(host.Path)
	for _, s := range suites {
		files[path.Join(s.Dir, harnessFile)] = harnessSource(s, harness)
		for _, name := range s.Hooked {
			source, isChanged := changed[name]
			if !isChanged {
				if source, err = os.ReadFile(filepath.Join(tree, name)); err != nil {
					return nil, err
				}
			}
			files[name] = withHooks(source, harness)
		}
	}
	return files, nil
}

func harnessSource(s *Suite, harness string) []byte {
	if len(s.Wrapped) == 0 {
		return fmt.Appendf(nil, "package %s\n\nimport _ %q\n", s.Package, harness)
	}
	source := fmt.Appendf(nil, "package %s\n\nimport %s %q\n\nfunc init() {\n", s.Package, harnessName, harness)
	for _, name := range s.Wrapped {
		source = fmt.Appendf(source, "\t%s.Wrap(%q)\n", harnessName, name)
	}
	return append(source, "}\n"...)
}

func writeFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o644)
}

// Binary is a suite's test binary. Its shm file goes in the folder above its own.
type Binary struct {
	Path string
	// Overlay is the file that tells the go command what it was built from.
	Overlay string
}

// Builder compiles suites in one copy of the repository.
type Builder struct {
	Tool      project.Tool
	Toolchain project.Toolchain
}

// Compile builds suites of one workspace with some files changed, in a new folder of parent.
func (b Builder) Compile(ctx context.Context, parent string, suites []*Suite, changed map[string][]byte) (Overlay, map[*Suite]Binary, error) {
	files, err := withHarness(b.Tool.Tree, suites, changed)
	if err != nil {
		return Overlay{}, nil, err
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return Overlay{}, nil, err
	}
	dir, err := os.MkdirTemp(parent, "build")
	if err != nil {
		return Overlay{}, nil, err
	}
	overlay, err := StoreFiles(dir, files)
	if err != nil {
		return Overlay{}, nil, err
	}
	binaries, err := b.Build(ctx, dir, suites, overlay)
	return overlay, binaries, err
}

// Build compiles suites of one workspace into folders of dir.
func (b Builder) Build(ctx context.Context, dir string, suites []*Suite, overlay Overlay) (map[*Suite]Binary, error) {
	description, err := b.describe(dir, overlay)
	if err != nil {
		return nil, err
	}
	flags := append([]string{"-c", "-vet=off", "-overlay=" + description}, b.linkFlags()...)
	binaries := map[*Suite]Binary{}
	for _, batch := range batches(suites) {
		out, err := os.MkdirTemp(dir, "bin")
		if err != nil {
			return nil, err
		}
		args := append(slices.Clone(flags), "-o", out+"/")
		for _, s := range batch {
			args = append(args, s.ID)
			binaries[s] = Binary{Path: filepath.Join(out, s.binaryName()), Overlay: description}
		}
		if _, err := b.Tool.Run(ctx, batch[0].Workspace, "test", args...); err != nil {
			return nil, err
		}
	}
	return binaries, nil
}

// linkFlags leave out debug information, which is most of linking, as that is most of a build.
func (b Builder) linkFlags() []string {
	if strings.Contains(b.Toolchain.Flags+strings.Join(b.Tool.Flags, " "), "-ldflags") {
		return nil
	}
	return []string{"-ldflags=-s -w"}
}

// Link links a binary that another worker built into a folder of dir.
func (b Builder) Link(dir, binary string, overlay Overlay) (Binary, error) {
	description, err := b.describe(dir, overlay)
	if err != nil {
		return Binary{}, err
	}
	out, err := os.MkdirTemp(dir, "bin")
	if err != nil {
		return Binary{}, err
	}
	own := Binary{Path: filepath.Join(out, filepath.Base(binary)), Overlay: description}
	return own, os.Link(binary, own.Path)
}

func (b Builder) describe(dir string, overlay Overlay) (string, error) {
	replace := map[string]string{}
	for _, name := range overlay.Files {
		replace[filepath.Join(b.Tool.Tree, name)] = filepath.Join(overlay.Dir, name)
	}
	content, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	name := filepath.Join(dir, "overlay.json")
	return name, writeFile(name, content)
}

// batches separates suites whose binaries have the same name, which one go command cannot write.
func batches(suites []*Suite) [][]*Suite {
	var all [][]*Suite
	taken := map[string]int{}
	for _, s := range suites {
		i := taken[s.binaryName()]
		taken[s.binaryName()]++
		if i == len(all) {
			all = append(all, nil)
		}
		all[i] = append(all[i], s)
	}
	return all
}
