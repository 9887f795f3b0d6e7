package diffscope

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kalku/action/internal/git"
)

// Past holds what is needed to turn the files on disk back into those of the base.
type Past struct {
	// Files are those that the change edits, renames or deletes, by their path in the base.
	Files map[string]PastFile `json:"files,omitempty"`
	// Added are the paths that the base lacks.
	Added []string `json:"added,omitempty"`
	// TooLarge says that Files would pass MaxDiffBytes, and holds only those whose lines changed.
	TooLarge bool `json:"too_large,omitempty"`
}

// PastFile is one file as the base has it.
type PastFile struct {
	Content    []byte `json:"content"`
	Executable bool   `json:"executable,omitempty"`
	// Now is its path on disk, and empty if it was deleted.
	Now   string     `json:"now,omitempty"`
	Edits []LineEdit `json:"edits,omitempty"`
}

// LineEdit is a line that the change removes or adds. A line that only moves, or changes only in layout, has none.
type LineEdit struct {
	// Was is its line in the base and Now its line on disk, or else the one after where it would be.
	Was int `json:"was"`
	Now int `json:"now"`
	// Added is the text of a new line.
	Added string `json:"added,omitempty"`
}

// The modes of git's regular files.
const (
	plainMode      = "100644"
	executableMode = "100755"
)

// pastOf reads the base's version of the edited files. scopeOf must have compared their lines first.
// Links and submodules are left out.
func pastOf(ctx context.Context, repo *git.Repo, base string, edits []*edit) (Past, error) {
	past := Past{Files: map[string]PastFile{}}
	var earlier []*edit
	for _, e := range edits {
		if e.newPath != "" && e.newPath != e.oldPath {
			past.Added = append(past.Added, e.newPath)
		}
		if e.oldPath != "" && slices.Contains([]string{"", plainMode, executableMode}, e.oldMode) {
			earlier = append(earlier, e)
		}
	}
	size, err := repo.SizeOf(ctx, oldNames(base, earlier))
	if err != nil {
		return Past{}, err
	}
	if past.TooLarge = size > MaxDiffBytes; past.TooLarge {
		earlier = slices.DeleteFunc(earlier, func(e *edit) bool { return len(e.lineEdits) == 0 })
	}
	found, err := repo.Objects(ctx, oldNames(base, earlier))
	if err != nil {
		return Past{}, err
	}
	for i, e := range earlier {
		if found[i].Kind == "blob" {
			past.Files[e.oldPath] = PastFile{found[i].Content, e.oldMode == executableMode, e.newPath, e.lineEdits}
		}
	}
	return past, nil
}

// oldNames gives git's name for each file before its edit. The header of a plain rename has no blob.
func oldNames(base string, edits []*edit) []string {
	names := make([]string, len(edits))
	for i, e := range edits {
		names[i] = cmp.Or(e.oldBlob, base+":"+e.oldPath)
	}
	return names
}

func oldModeOf(header string) (mode string, ok bool) {
	fields := strings.Fields(header)
	if strings.HasPrefix(header, "old mode ") || strings.HasPrefix(header, "deleted file mode ") || (len(fields) == 3 && fields[0] == "index") {
		return fields[len(fields)-1], true
	}
	return "", false
}

func (c *comparison) lineEdits() []LineEdit {
	var edits []LineEdit
	for _, h := range c.hunks {
		for _, i := range c.old.written(h.removed) {
			if c.old.open[i] {
				now := min(h.added.start+i-h.removed.start, max(h.added.end-1, h.added.start), len(c.after)-1)
				edits = append(edits, LineEdit{Was: i + 1, Now: max(now, 0) + 1})
			}
		}
		for _, i := range c.new.written(h.added) {
			if c.new.open[i] {
				edits = append(edits, LineEdit{Was: h.removed.start + 1, Now: i + 1, Added: c.after[i]})
			}
		}
	}
	return edits
}
