package diffscope

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sourcegraph/go-diff/diff"

	"github.com/kalku/action/internal/language"
)

// mailSignature ends what git format-patch writes, and looks like a removed line.
var mailSignature = regexp.MustCompile(`\n-- \r?\n\d.*\s*$`)

// FromPatch returns the lines that a unified diff added or changed. The files under root must be
// as the diff leaves them: otherwise its line numbers would pick the wrong code.
func FromPatch(root string, patch io.Reader, languages []language.Language) (Scope, error) {
	var in cappedBuffer
	if _, err := io.Copy(&in, patch); err != nil {
		return nil, err
	}
	text := mailSignature.ReplaceAll(bytes.TrimPrefix(in.content, []byte(byteOrderMark)), []byte("\n"))
	files, err := diff.ParseMultiFileDiff(text)
	if err != nil {
		return nil, fmt.Errorf("cannot read the diff: %w", err)
	}
	if len(files) == 0 && len(bytes.TrimSpace(text)) > 0 {
		return nil, errors.New("the input is not a unified diff; make one with git diff --no-color --no-ext-diff")
	}
	if bytes.Contains(text, []byte("\n@@@ ")) {
		return nil, errors.New("the input is the combined diff of a merge; make one between two commits")
	}

	var edits []*edit
	seen := map[string]bool{}
	for _, file := range files {
		if len(file.Hunks) == 0 || slices.ContainsFunc(file.Extended, namesLinkOrSubmodule) {
			continue
		}
		e, err := editOnDisk(root, file)
		if err != nil {
			return nil, err
		}
		if e.newPath != "" && seen[e.newPath] {
			return nil, fmt.Errorf("the diff changes %s twice; make one diff of the whole change, not one for each commit", e.newPath)
		}
		seen[e.newPath] = true
		edits = append(edits, e)
	}
	return changedLines(edits, syntaxesOf(languages)), nil
}

func namesLinkOrSubmodule(header string) bool {
	return strings.HasSuffix(header, " 120000") || strings.HasSuffix(header, " 160000")
}

func editOnDisk(root string, file *diff.FileDiff) (*edit, error) {
	e := &edit{oldPath: file.OrigName}
	if file.NewName != "/dev/null" {
		var err error
		if e.newPath, err = findFile(root, file); err != nil {
			return nil, err
		}
		// diff -u names the old side as it likes, such as a.go.orig.
		e.oldPath = e.newPath
		if err := e.readAfter(root); err != nil || e.whole {
			return e, err
		}
	}
	return e, e.undo(file.Hunks)
}

// findFile returns the file that a diff names, whatever prefix the diff was made with, or none.
func findFile(root string, file *diff.FileDiff) (string, error) {
	candidates := []string{withoutPrefix(file.NewName), file.NewName}
	if file.NewName == file.OrigName {
		slices.Reverse(candidates)
	}
	for _, name := range candidates {
		if !filepath.IsLocal(name) {
			continue
		}
		if present, err := isFile(root, name); present || err != nil {
			return path.Clean(name), err
		}
	}
	return "", fmt.Errorf("the diff changes %s, which is not under %s; "+
		"make the diff again from the repository's root, or if the checkout is sparse add the file to it", file.NewName, root)
}

// undo rebuilds the file as it was before the hunks, checking them against the file as it is.
func (e *edit) undo(hunks []*diff.Hunk) error {
	next := 0
	stale := func() error {
		return fmt.Errorf("the diff is stale: line %d of %s is not as the diff says; make the diff again", next+1, e.path())
	}
	for _, h := range hunks {
		span := lineRangeOf(h.NewStartLine, h.NewLines)
		if span.start < next || span.start > len(e.after) {
			next = max(span.start, 0)
			return stale()
		}
		e.before, next = append(e.before, e.after[next:span.start]...), span.start
		oldEnd := len(e.before) + int(h.OrigLines)

		inChange := false
		for _, line := range splitLines(h.Body) {
			// What follows a full hunk is no part of it, such as blank lines.
			if next == span.end && len(e.before) == oldEnd {
				break
			}
			// Editors strip the space from an empty line of context.
			sign, text := byte(' '), ""
			if line != "" {
				sign, text = line[0], strings.TrimPrefix(line[1:], byteOrderMark)
			}
			if sign != '-' && (next >= len(e.after) || e.after[next] != text) {
				return stale()
			}
			if sign != ' ' && !inChange {
				e.hunks = append(e.hunks, hunk{lineRange{start: len(e.before)}, lineRange{start: next}})
			}
			if sign != '+' {
				e.before = append(e.before, text)
			}
			if sign != '-' {
				next++
			}
			if inChange = sign != ' '; inChange {
				last := &e.hunks[len(e.hunks)-1]
				last.removed.end, last.added.end = len(e.before), next
			}
		}
		if next != span.end || len(e.before) != oldEnd {
			return fmt.Errorf("the diff is cut short or damaged in %s, near line %d; make it again", e.path(), next+1)
		}
	}
	e.before = append(e.before, e.after[next:]...)
	return nil
}
