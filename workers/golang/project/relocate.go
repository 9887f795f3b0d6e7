package project

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// External is what a repository's go.mod and go.work files take from outside it.
type External struct {
	// Modules are folders of modules, and Files the go.work files that count or would if they existed.
	Modules, Files []string
}

// relocation makes the module paths in a copy of a checkout mean what they mean in the checkout.
type relocation struct {
	tree, origin string
	External
}

// Relocate edits the go.mod and go.work files of tree, a copy of origin. A relative path that leaves the
// checkout becomes absolute, and an absolute path into the checkout leads into the copy. A go.work that
// lies above the checkout, or that gowork names, is copied to the root of the tree.
func Relocate(tree, origin, gowork string, manifests []string) (External, error) {
	r := &relocation{tree: tree, origin: origin}
	if err := r.importWorkFile(gowork); err != nil {
		return External{}, err
	}
	seen := map[string]bool{}
	for _, manifest := range manifests {
		if err := r.editModFile(manifest); err != nil {
			return External{}, err
		}
		for dir := path.Dir(manifest); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			if err := r.editWorkFile(filepath.Join(tree, dir, "go.work"), filepath.Join(origin, dir), dir); err != nil {
				return External{}, err
			}
		}
	}
	slices.Sort(r.Modules)
	r.Modules = slices.Compact(r.Modules)
	return r.External, nil
}

func (r *relocation) importWorkFile(name string) error {
	for dir := r.origin; name == ""; dir = filepath.Dir(dir) {
		candidate := filepath.Join(dir, "go.work")
		if _, err := os.Stat(candidate); err == nil {
			name = candidate
		} else if dir == filepath.Dir(dir) {
			return nil
		} else if dir != r.origin {
			r.Files = append(r.Files, candidate)
		}
	}
	if name == "off" || name == filepath.Join(r.origin, "go.work") {
		return nil
	}
	r.Files = append(r.Files, name)
	if sums, err := os.ReadFile(name + ".sum"); err == nil {
		if err := os.WriteFile(filepath.Join(r.tree, "go.work.sum"), sums, 0o644); err != nil {
			return err
		}
	}
	return r.editWorkFile(name, filepath.Dir(name), ".")
}

// editWorkFile reads a go.work whose paths start from the folder base, and stores it in the tree's folder dir.
func (r *relocation) editWorkFile(name, base, dir string) error {
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	work, err := modfile.ParseWork(strings.TrimPrefix(name, r.tree+"/"), content, nil)
	if err != nil {
		return err
	}
	target := filepath.Join(r.tree, dir, "go.work")
	edited := name != target
	for _, use := range work.Use {
		edited = r.editPath(use.Syntax, use.Path, base, dir) || edited
	}
	if edited = r.editReplacements(work.Replace, base, dir) || edited; !edited {
		return nil
	}
	return os.WriteFile(target, modfile.Format(work.Syntax), 0o644)
}

func (r *relocation) editModFile(manifest string) error {
	name, dir := filepath.Join(r.tree, manifest), path.Dir(manifest)
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	// Load reports a malformed go.mod, and only if it matters to the run.
	if file, malformed := modfile.Parse(manifest, content, nil); malformed == nil && r.editReplacements(file.Replace, filepath.Join(r.origin, dir), dir) {
		return os.WriteFile(name, modfile.Format(file.Syntax), 0o644)
	}
	return nil
}

func (r *relocation) editReplacements(replacements []*modfile.Replace, base, dir string) (edited bool) {
	// A vendor folder holds the code itself, and the go command checks that its list has the same paths.
	if _, err := os.Stat(filepath.Join(r.tree, dir, "vendor", "modules.txt")); err == nil {
		return false
	}
	for _, replacement := range replacements {
		if replacement.New.Version == "" {
			edited = r.editPath(replacement.Syntax, replacement.New.Path, base, dir) || edited
		}
	}
	return edited
}

// editPath mends the path that ends a line, and reports whether it had to.
func (r *relocation) editPath(line *modfile.Line, written, base, dir string) bool {
	meant := filepath.Clean(written)
	if !filepath.IsAbs(meant) {
		meant = filepath.Join(base, written)
	}
	wanted := meant
	if inside, ok := relativeTo(r.origin, meant); ok {
		wanted, _ = filepath.Rel(dir, inside) // Both are relative to the tree.
	} else {
		r.Modules = append(r.Modules, meant)
	}
	if wanted == filepath.Clean(written) {
		return false
	}
	if !modfile.IsDirectoryPath(wanted) {
		wanted = "./" + wanted
	}
	line.Token[len(line.Token)-1] = modfile.AutoQuote(wanted)
	return true
}

// relativeTo returns the path of name below root, which it may also reach through a link.
func relativeTo(root, name string) (string, bool) {
	for _, pair := range [][2]string{{root, name}, {resolved(root), resolved(name)}} {
		if below, err := filepath.Rel(pair[0], pair[1]); err == nil && filepath.IsLocal(below) {
			return below, true
		}
	}
	return "", false
}

func resolved(name string) string {
	target, _ := filepath.EvalSymlinks(name) // A path that does not exist stays as it is.
	return cmp.Or(target, name)
}
