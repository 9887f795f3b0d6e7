package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Repo reads a checkout and never writes to it. Diffs and fetches happen in a private repository that
// borrows the checkout's objects, so neither the user's git config nor .gitattributes can shape a diff.
type Repo struct {
	root string
	// index is the checkout's index file, and private the folder of our own repository.
	index, private string
	// checkout knows the user's refs and ignore rules; store knows the objects, fetched ones too.
	checkout, store Caller
	// partial marks a clone that has commits without all of their files. Only what was fetched is whole.
	partial bool
	fetched map[string]bool
}

// Open prepares to read the repository whose root is root. The caller closes it.
// Diffs treat a file with one of textExtensions as text, whatever it holds.
func Open(ctx context.Context, root string, textExtensions ...string) (*Repo, error) {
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
	r := &Repo{root: root, private: private, checkout: In(root), fetched: map[string]bool{}}
	r.store = r.checkout.WithEnv("GIT_DIR="+private, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if err := r.borrow(ctx, textExtensions); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Root is the checkout's folder, with no link in its path.
func (r *Repo) Root() string { return r.root }

// Close removes the private repository and all that was fetched.
func (r *Repo) Close() { _ = os.RemoveAll(r.private) }

// borrow sets up the private repository.
func (r *Repo) borrow(ctx context.Context, textExtensions []string) error {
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

	files := map[string][]byte{"objects/info/alternates": []byte(objects + "\n"), "info/attributes": attributes(textExtensions)}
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
func attributes(textExtensions []string) []byte {
	text := []byte("* !diff -text -filter -working-tree-encoding\n")
	for _, extension := range textExtensions {
		text = fmt.Appendf(text, "*%s diff\n", extension)
	}
	return text
}

// Resolve returns the commit that a branch, tag or other name in the checkout stands for, or "" if there is none.
func (r *Repo) Resolve(ctx context.Context, name string) (string, error) {
	return resolve(ctx, r.checkout, name)
}

func resolve(ctx context.Context, g Caller, name string) (string, error) {
	commit, err := g.Text(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if SaidNo(err) {
		return "", nil
	}
	return commit, err
}

// Untracked lists the files on disk that git neither tracks nor ignores, and with withStaged also those in the index.
func (r *Repo) Untracked(ctx context.Context, withStaged bool) ([]string, error) {
	args := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	if withStaged {
		args = append(args, "--cached")
	}
	listing, err := r.checkout.Text(ctx, args...)
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 }), err
}

// DiffCommits writes the patch from one commit to another. In every diff of a Repo, only the headers of files and hunks are meant to be read.
func (r *Repo) DiffCommits(ctx context.Context, out io.Writer, from, to string) error {
	return r.diff(ctx, r.store, out, "diff-tree", "-r", from, to)
}

// DiffWithDisk writes the patch from a commit to the tracked files on disk. It uses plumbing, because git diff would refresh the user's index.
func (r *Repo) DiffWithDisk(ctx context.Context, out io.Writer, commit string) error {
	return r.diff(ctx, r.withIndex(r.index), out, "diff-index", commit)
}

// DiffOverlooked writes the patch from the index to the disk for the files marked skip-worktree or assume-unchanged,
// which the other diffs take to be as the index has them. It leaves out those that are not on disk.
func (r *Repo) DiffOverlooked(ctx context.Context, out io.Writer) error {
	listing, err := r.checkout.Text(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	var marked strings.Builder
	for line := range strings.SplitSeq(listing, "\x00") {
		// The tag is S for skip-worktree, and in lower case for assume-unchanged.
		tag, entry, _ := strings.Cut(line, " ")
		_, name, _ := strings.Cut(entry, "\t")
		if (tag == "S" || tag != strings.ToUpper(tag)) && holds(r.root, name) {
			marked.WriteString(entry + "\x00")
		}
	}
	if marked.Len() == 0 {
		return nil
	}
	unmarked := r.withIndex(filepath.Join(r.private, "unmarked-index"))
	if err := unmarked.Run(ctx, strings.NewReader(marked.String()), io.Discard, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	return r.diff(ctx, unmarked, out, "diff-files")
}

func (r *Repo) withIndex(index string) Caller {
	return r.store.WithEnv("GIT_WORK_TREE="+r.root, "GIT_INDEX_FILE="+index)
}

func (r *Repo) diff(ctx context.Context, g Caller, out io.Writer, command string, operands ...string) error {
	options := []string{
		command, "--patch", "--unified=0", "--histogram", "--find-renames", "-l5000", "--full-index",
		"--ignore-cr-at-eol", "--ignore-submodules=all",
		// Only hunk headers are read. Without this, "-- a" replaced by "++ b" looks like the next file's header.
		"--output-indicator-old= ",
	}
	err := g.WithConfig("core.bigFileThreshold", "4m").Run(ctx, nil, out, slices.Concat(options, operands, []string{"--"})...)
	if err != nil && r.partial {
		return fmt.Errorf("%w; this is a partial clone, so run git diff against the base once to fetch its files", err)
	}
	return err
}
