package diffscope

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sourcegraph/go-diff/diff"

	"github.com/kalku/action/internal/git"
)

// edit is one file's part of a diff. A path is empty on the side where the file does not exist.
type edit struct {
	oldPath, newPath string
	oldBlob, oldMode string
	hunks            []hunk
	// whole marks a file of which every line is new.
	whole bool
	// before and after are the file's lines. They are only read where lines may have moved.
	before, after []string
	// lineEdits is set once they have been compared.
	lineEdits []LineEdit
}

// hunk replaces some lines with others, with no context around them.
type hunk struct{ removed, added lineRange }

// lineRange is the lines from start up to end, counted from 0.
type lineRange struct{ start, end int }

func (e *edit) path() string {
	if e.newPath == "" {
		return e.oldPath
	}
	return e.newPath
}

// converted reports whether a rename changed the file's extension. If that made it source, none of it has ever been tried.
func (e *edit) converted() bool { return e.oldPath != "" && path.Ext(e.oldPath) != path.Ext(e.path()) }

// readDiff parses the patch that write gives, within the limits on a diff.
func readDiff(write func(io.Writer) error) ([]*edit, error) {
	var out cappedBuffer
	if err := write(&out); out.full {
		return nil, ErrTooLarge
	} else if err != nil {
		return nil, err
	}
	files, err := diff.ParseMultiFileDiff(out.content)
	if err != nil {
		return nil, fmt.Errorf("cannot read git's diff: %w", err)
	}
	edits := make([]*edit, len(files))
	for i, file := range files {
		edits[i] = editOf(file)
	}
	return edits, nil
}

func editsOnDisk(ctx context.Context, repo *git.Repo, commit string) ([]*edit, error) {
	return readDiff(func(out io.Writer) error { return repo.DiffWithDisk(ctx, out, commit) })
}

func editOf(file *diff.FileDiff) *edit {
	e := &edit{oldPath: withoutPrefix(file.OrigName), newPath: withoutPrefix(file.NewName)}
	for _, header := range file.Extended {
		if blobs, ok := strings.CutPrefix(header, "index "); ok && e.oldPath != "" {
			e.oldBlob, _, _ = strings.Cut(blobs, "..")
		}
		if mode, ok := oldModeOf(header); ok {
			e.oldMode = mode
		}
	}
	for _, h := range file.Hunks {
		e.hunks = append(e.hunks, hunk{lineRangeOf(h.OrigStartLine, h.OrigLines), lineRangeOf(h.NewStartLine, h.NewLines)})
	}
	return e
}

// lineRangeOf reads one side of a hunk's header, which for no lines names the line before.
func lineRangeOf(line, count int32) lineRange {
	if count == 0 {
		return lineRange{int(line), int(line)}
	}
	return lineRange{int(line - 1), int(line - 1 + count)}
}

// withoutPrefix drops the a/ or b/ of a name in a diff. It is "" for a file that does not exist.
func withoutPrefix(name string) string {
	if name == "/dev/null" {
		return ""
	}
	_, rest, _ := strings.Cut(name, "/")
	return rest
}

// scopeOf reads both sides of the edits and returns their changed lines.
func scopeOf(ctx context.Context, repo *git.Repo, edits []*edit, syntaxes syntaxTable) (Scope, error) {
	var kept, withPast []*edit
	var blobs []string
	for _, e := range edits {
		if e.newPath != "" {
			present, err := isFile(repo.Root(), e.newPath)
			if err != nil {
				return nil, err
			}
			if !present {
				continue
			}
			// A binary file, or an untracked one that is no source, may be huge.
			if len(e.hunks) > 0 || (e.whole && syntaxes[path.Ext(e.newPath)] != nil) {
				if err := e.readAfter(repo.Root()); err != nil {
					return nil, err
				}
			}
		}
		kept = append(kept, e)
		if e.oldBlob != "" && len(e.hunks) > 0 {
			withPast, blobs = append(withPast, e), append(blobs, e.oldBlob)
		}
	}
	found, err := repo.Objects(ctx, blobs)
	if err != nil {
		return nil, err
	}
	for i, e := range withPast {
		e.before = splitLines(found[i].Content)
	}
	return changedLines(kept, syntaxes), nil
}

// isFile is false for links, submodules, and what a sparse checkout leaves out.
func isFile(root, name string) (bool, error) {
	info, err := os.Lstat(filepath.Join(root, name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	return err == nil && info.Mode().IsRegular(), err
}

// readAfter reads the file from disk. One over MaxSourceBytes is not read, and all of it counts as changed.
func (e *edit) readAfter(root string) error {
	name := filepath.Join(root, e.newPath)
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if info.Size() > MaxSourceBytes {
		e.whole, e.hunks = true, nil
		return nil
	}
	content, err := os.ReadFile(name)
	e.after = splitLines(content)
	return err
}

const byteOrderMark = "\uFEFF"

// splitLines leaves out line endings and a byte order mark.
func splitLines(content []byte) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(string(content), byteOrderMark)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}
