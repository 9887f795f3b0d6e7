package diffscope

import (
	"bytes"
	"context"
	"slices"

	"github.com/kalku/action/internal/git"
)

// Counterpart is a commit's version of a file that differs on disk.
type Counterpart struct {
	// Path is the file's name in the commit.
	Path  string
	hunks []hunk
	// lines are those of the commit's file, with their endings.
	lines [][]byte
}

// Counterparts returns a commit's version of each of the named files that differs on disk.
func Counterparts(ctx context.Context, repo *git.Repo, commit string, files []string) (map[string]Counterpart, error) {
	edits, err := editsOnDisk(ctx, repo, commit)
	if err != nil {
		return nil, err
	}
	edits = slices.DeleteFunc(edits, func(e *edit) bool { return e.oldPath == "" || !slices.Contains(files, e.newPath) })
	found, err := repo.Objects(ctx, oldNames(commit, edits))
	if err != nil {
		return nil, err
	}
	counterparts := map[string]Counterpart{}
	for i, e := range edits {
		counterparts[e.newPath] = Counterpart{e.oldPath, e.hunks, slices.Collect(bytes.Lines(found[i].Content))}
	}
	return counterparts, nil
}

// Line returns the commit's number for a line on disk, and whether the line is the same there.
// For one that is not, it is the nearest line.
func (c Counterpart) Line(onDisk int) (line int, same bool) {
	index, shift := onDisk-1, 0
	for _, h := range c.hunks {
		if index < h.added.start {
			break
		}
		if index < h.added.end {
			nearest := min(h.removed.start+index-h.added.start+1, h.removed.end)
			return max(nearest, 1), false
		}
		shift = h.removed.end - h.added.end
	}
	return onDisk + shift, true
}

// Text returns a line of the commit's file, without its ending or a byte order mark, and the offset of its first byte.
func (c Counterpart) Text(line int) (text string, offset int) {
	before := c.lines[:min(line-1, len(c.lines))]
	for _, earlier := range before {
		offset += len(earlier)
	}
	if len(before) == len(c.lines) {
		return "", offset
	}
	stored := c.lines[line-1]
	bare := bytes.TrimPrefix(stored, []byte(byteOrderMark))
	return string(bytes.TrimRight(bare, "\r\n")), offset + len(stored) - len(bare)
}
