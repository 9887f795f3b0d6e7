package diffscope

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/git"
)

// Repo reads a checkout and never writes to it. Diffs and fetches happen in a private repository that
// borrows the checkout's objects, so neither the user's git config nor .gitattributes can shape a diff.
type Repo struct {
	root string
	// index is the checkout's index file, and private the folder of our own repository.
	index, private string
	// checkout knows the user's refs and ignore rules; store knows the objects, fetched ones too.
	checkout, store git.Caller
	// partial marks a clone that has commits without all of their files. Only what was fetched is whole.
	partial bool
	fetched map[string]bool
}

// Open prepares to read the repository whose root is root. The caller closes it.
func Open(ctx context.Context, root string) (*Repo, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	top, err := topLevel(ctx, root)
	if errors.Is(err, ErrNoRepository) || (err == nil && top != root) {
		return nil, fmt.Errorf("%s is %w", root, ErrNoRepository)
	}
	if err != nil {
		return nil, err
	}
	private, err := os.MkdirTemp("", "kalku-git-")
	if err != nil {
		return nil, fmt.Errorf("cannot use the temporary directory (%w); set TMPDIR to a folder that you can write in", err)
	}
	r := &Repo{root: root, private: private, checkout: git.In(root), fetched: map[string]bool{}}
	r.store = r.checkout.WithEnv("GIT_DIR="+private, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if err := r.borrow(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close removes the private repository and all that was fetched.
func (r *Repo) Close() { _ = os.RemoveAll(r.private) }

func (r *Repo) borrow(ctx context.Context) error {
	answer, err := r.checkout.Text(ctx, "rev-parse", "--show-object-format", "--path-format=absolute",
		"--git-path", "objects", "--git-path", "index", "--git-path", "shallow")
	if err != nil {
		return err
	}
	fields := strings.Split(answer, "\n")
	if len(fields) != 4 {
		return errors.New("git is too old; kalku needs version 2.31 or newer")
	}
	format, objects, index, shallow := fields[0], fields[1], fields[2], fields[3]
	r.index = index
	if _, err := r.store.Text(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return err
	}
	promised, _ := fs.Glob(os.DirFS(objects), "pack/*.promisor")
	r.partial = len(promised) > 0

	files := map[string][]byte{"objects/info/alternates": []byte(objects + "\n"), "info/attributes": attributes()}
	// A split index keeps most of its entries in files beside it.
	copied, _ := fs.Glob(os.DirFS(filepath.Dir(index)), "sharedindex.*")
	for i, name := range copied {
		copied[i] = filepath.Join(filepath.Dir(index), name)
	}
	for _, path := range append(copied, shallow) {
		if content, err := os.ReadFile(path); err == nil {
			files[filepath.Base(path)] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.Mkdir(filepath.Join(r.private, "info"), 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(r.private, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// attributes outrank the repository's own: source is text whatever it holds or is marked as,
// and any other file is judged by its content.
func attributes() []byte {
	text := []byte("* !diff -text -filter -working-tree-encoding\n")
	for extension := range syntaxes {
		text = fmt.Appendf(text, "*%s diff\n", extension)
	}
	return text
}

// Resolve returns the commit that a branch, tag or other name in the checkout stands for, or "" if there is none.
func (r *Repo) Resolve(ctx context.Context, name string) (string, error) {
	return resolve(ctx, r.checkout, name)
}

func resolve(ctx context.Context, g git.Caller, name string) (string, error) {
	commit, err := g.Text(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if git.SaidNo(err) {
		return "", nil
	}
	return commit, err
}

// Parents returns a commit's parents, also those that a shallow clone lacks.
func (r *Repo) Parents(ctx context.Context, commit string) ([]string, error) {
	object, err := r.store.Text(ctx, "cat-file", "commit", commit)
	if err != nil {
		return nil, err
	}
	header, _, _ := strings.Cut(object, "\n\n")
	var parents []string
	for line := range strings.SplitSeq(header, "\n") {
		if parent, ok := strings.CutPrefix(line, "parent "); ok {
			parents = append(parents, parent)
		}
	}
	return parents, nil
}
