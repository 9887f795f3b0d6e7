package git

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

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

// ReadFile returns a file as a commit has it, following links within the repository.
// Where the commit has no such file, the error is fs.ErrNotExist.
func (r *Repo) ReadFile(ctx context.Context, commit, path string) ([]byte, error) {
	// The commit's tree is asked for too, so that a missing commit cannot pass for a missing file.
	found, err := r.Objects(ctx, []string{commit + "^{tree}", commit + ":" + path})
	switch {
	case err != nil:
		return nil, err
	case found[0].Kind != "tree":
		return nil, fmt.Errorf("commit %s is not in this clone", commit)
	case found[1].Kind != "blob":
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return found[1].Content, nil
}

// Object is one answer of git cat-file. Its Kind is empty when there is no such object.
type Object struct {
	Kind    string
	Content []byte
}

// Objects reads many objects with one process.
func (r *Repo) Objects(ctx context.Context, names []string) ([]Object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var out bytes.Buffer
	in := strings.NewReader(strings.Join(names, "\n") + "\n")
	if err := r.store.Run(ctx, in, &out, "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks"); err != nil {
		return nil, err
	}
	found := make([]Object, len(names))
	for i := range found {
		header, err := out.ReadString('\n')
		if err != nil {
			return nil, fmt.Errorf("git cat-file gave no answer for %s", names[i])
		}
		kind, digits, _ := strings.Cut(strings.TrimSuffix(header, "\n"), " ")
		if size, err := strconv.Atoi(digits); err == nil {
			found[i] = Object{kind, out.Next(size)}
			out.Next(len("\n"))
		}
	}
	return found, nil
}

// SizeOf adds up the sizes of objects without reading them.
func (r *Repo) SizeOf(ctx context.Context, names []string) (total int, err error) {
	if len(names) == 0 {
		return 0, nil
	}
	var out bytes.Buffer
	err = r.store.Run(ctx, strings.NewReader(strings.Join(names, "\n")+"\n"), &out, "cat-file", "--batch-check=%(objectsize)")
	for line := range strings.Lines(out.String()) {
		// A missing object has no size.
		size, _ := strconv.Atoi(strings.TrimSpace(line))
		total += size
	}
	return total, err
}
