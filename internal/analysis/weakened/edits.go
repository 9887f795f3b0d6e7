package weakened

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
)

// editedTest is a test of the base that the change deletes, or edits in a way that may loosen it.
type editedTest struct {
	Name, File string
	// now and line are where the edit is on disk. now is empty for a file that was deleted.
	now  string
	line int
	// silenced is set when a new line may skip it. vague is set when its name says nothing of the
	// edit: another test has taken its place, or the edit is in what the tests of its file share.
	silenced, vague bool
	// beside is set when its folder holds the code that it is likely to be about.
	beside bool
	// neighbours names the tests of its file, before the change and after.
	neighbours []string
}

// editOf says where reviewers see the edit. name is the test's as its worker gives it.
func (t *editedTest) editOf(name string) *report.EditedTest {
	if t.now == "" {
		return &report.EditedTest{Test: name, File: t.File}
	}
	return &report.EditedTest{Test: name, File: t.now, Line: t.line}
}

func editedTests(past diffscope.Past, syntax language.TestSyntax, files []string) []editedTest {
	var edited []editedTest
	for _, file := range slices.Sorted(maps.Keys(past.Files)) {
		found := editedIn(file, past.Files[file], syntax)
		beside := len(found) > 0 && syntax.Beside && slices.ContainsFunc(files, func(other string) bool {
			return path.Dir(other) == path.Dir(file) && path.Ext(other) == path.Ext(file) && !syntax.IsTestFile(other)
		})
		for _, t := range found {
			t.beside = beside
			edited = append(edited, t)
		}
	}
	return edited
}

func editedIn(file string, was diffscope.PastFile, syntax language.TestSyntax) (edited []editedTest) {
	tests, from := syntax.Find(file, string(was.Content))
	if len(tests) == 0 {
		return nil
	}
	lines := strings.Split(string(was.Content), "\n")
	inserted := map[int]string{}
	for _, e := range was.Edits {
		inserted[e.Was] += e.Added + "\n"
	}
	var neighbours []string
	for _, t := range tests {
		neighbours = append(neighbours, t.Name)
	}
	newTests := map[int]bool{}
	for at, text := range inserted {
		for _, opening := range syntax.Opening.FindAllStringSubmatch(text, -1) {
			newTests[at], neighbours = true, append(neighbours, opening[1])
		}
	}
	edits := slices.DeleteFunc(slices.Clone(was.Edits), func(e diffscope.LineEdit) bool {
		if e.Added != "" {
			return e.Was < from || newTests[e.Was] || !syntax.MaySilence(e.Added)
		}
		return e.Was < from || syntax.IsImport(lines[e.Was-1])
	})
	shared := slices.IndexFunc(edits, func(e diffscope.LineEdit) bool {
		return !slices.ContainsFunc(tests, func(t language.WrittenTest) bool { return t.Holds(e.Was) })
	})
	for _, t := range tests {
		found := editedTest{Name: t.Name, File: file, now: was.Now, line: 1, neighbours: neighbours}
		own := slices.DeleteFunc(slices.Clone(edits), func(e diffscope.LineEdit) bool { return !t.Holds(e.Was) })
		switch {
		case len(own) > 0:
			found.line = own[0].Now
			found.silenced = slices.ContainsFunc(own, func(e diffscope.LineEdit) bool { return e.Added != "" })
			found.vague = slices.ContainsFunc(own, func(e diffscope.LineEdit) bool { return newTests[e.Was] })
		case shared >= 0:
			found.line, found.silenced, found.vague = edits[shared].Now, edits[shared].Added != "", true
		case was.Now == file || syntax.IsTestFile(was.Now):
			// The test is untouched, and its file is still part of the suite.
			continue
		}
		edited = append(edited, found)
	}
	return edited
}

// dropTestsEditedWithCode leaves out the tests that were edited along with the code that they run, as in most changes.
// The wekufe of the changed lines already hold those to account.
func dropTestsEditedWithCode(edited []editedTest, reachingChange []string) []editedTest {
	reachesChange := func(name string) bool {
		return slices.ContainsFunc(reachingChange, func(reaching string) bool { return mentions(reaching, name) })
	}
	fileReachesChange := map[string]bool{}
	for _, t := range edited {
		if _, known := fileReachesChange[t.File]; !known {
			fileReachesChange[t.File] = slices.ContainsFunc(t.neighbours, reachesChange)
		}
	}
	return slices.DeleteFunc(edited, func(t editedTest) bool {
		return !t.silenced && ((t.vague && fileReachesChange[t.File]) || reachesChange(t.Name))
	})
}

// whichIs returns the edited test that a worker's test is, or nil. Among namesakes, the file decides.
func whichIs(edited []editedTest, name string) (best *editedTest) {
	rank := func(t *editedTest) (rank int) {
		for _, part := range []string{strings.TrimSuffix(path.Base(t.File), path.Ext(t.File)), path.Base(path.Dir(t.File))} {
			if mentions(name, part) {
				rank++
			}
		}
		// Where names are sentences, one can be a part of another, so the longest wins.
		return 3*len(t.Name) + rank
	}
	for i := range edited {
		if t := &edited[i]; mentions(name, t.Name) && (best == nil || rank(t) > rank(best)) {
			best = t
		}
	}
	return best
}

// mentions reports whether text has these words, and not as part of longer ones.
func mentions(text, words string) bool {
	joined := func(at int) bool { return at > 0 && at < len(text) && inWord(text[at-1]) && inWord(text[at]) }
	for from := 0; from <= len(text); {
		at := strings.Index(text[from:], words)
		if at < 0 {
			break
		}
		if !joined(from+at) && !joined(from+at+len(words)) {
			return true
		}
		from += at + 1
	}
	return false
}

func inWord(b byte) bool {
	return b == '_' || b >= 0x80 || ('0' <= b && b <= '9') || ('a' <= b|0x20 && b|0x20 <= 'z')
}
