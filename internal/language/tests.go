package language

import (
	"regexp"
	"strings"
)

// TestSyntax is enough to find a language's tests in a file without a parser. The zero value finds none.
type TestSyntax struct {
	// Files matches the paths of the files that can hold tests.
	Files *regexp.Regexp
	// Apart matches those of Files that hold nothing but tests, where Files matches other code too. It may be nil.
	Apart *regexp.Regexp
	// Silences matches a line, in words of the language's own, that can keep a test from running or from failing. It may be nil.
	Silences *regexp.Regexp
	// Imports matches a line whose removal by itself loosens no test. It may be nil.
	Imports *regexp.Regexp
	// Opening matches the start of a test. Its group is the test's name, or the start of it.
	Opening *regexp.Regexp
	// From, where it matches, parts a file's code from its tests.
	From *regexp.Regexp
	// Beside says that tests usually share a folder with the code that they are about.
	Beside bool
}

// IsTestFile reports whether a file can hold tests.
func (s TestSyntax) IsTestFile(file string) bool { return s.Files != nil && s.Files.MatchString(file) }

// HoldsOnlyTests reports whether an edit to a file leaves the code under test as it was.
func (s TestSyntax) HoldsOnlyTests(file string) bool {
	if s.Apart != nil {
		return s.Apart.MatchString(file)
	}
	return s.From == nil && s.IsTestFile(file)
}

// commonSilences matches the ways of silencing a test that most languages share.
var commonSilences = regexp.MustCompile(`(?i)skip|ignore|disabled|assume|^\s*(return;?|try\s*[:{]|if \(?false\b.*|/\*)\s*$`)

// MaySilence reports whether a new line can keep a test from running, or from failing.
func (s TestSyntax) MaySilence(line string) bool {
	return commonSilences.MatchString(line) || (s.Silences != nil && s.Silences.MatchString(line))
}

// IsImport reports whether a line only brings a name in.
func (s TestSyntax) IsImport(line string) bool {
	return s.Imports != nil && s.Imports.MatchString(line)
}

// WrittenTest is a test, and the lines from First to Last that it takes up with its decorators.
type WrittenTest struct {
	Name        string
	First, Last int
}

// Holds reports whether a line is one of the test's.
func (t WrittenTest) Holds(line int) bool { return t.First <= line && line <= t.Last }

// Find returns the tests of a file in order, and the line from which it is test code.
func (s TestSyntax) Find(file, text string) (tests []WrittenTest, from int) {
	if !s.IsTestFile(file) {
		return nil, 0
	}
	lines := strings.Split(text, "\n")
	blank := func(line int) bool { return strings.TrimSpace(lines[line-1]) == "" }
	indent := func(line int) int { return len(lines[line-1]) - len(strings.TrimLeft(lines[line-1], " \t")) }

	openings := s.Opening.FindAllStringSubmatchIndex(text, -1)
	starts := make([]int, len(openings))
	line, counted := 1, 0
	for i, at := range openings {
		line, counted = line+strings.Count(text[counted:at[0]], "\n"), at[0]
		starts[i] = line
	}
	starts = append(starts, len(lines)+1)
	previous := 0
	for i, at := range openings {
		t := WrittenTest{Name: text[at[2]:at[3]], First: starts[i], Last: starts[i]}
		for t.First > previous+1 && !blank(t.First-1) {
			t.First--
		}
		// What follows a blank line, and is no further in than the test, is something else.
		for t.Last+1 < starts[i+1] && (!blank(t.Last) || blank(t.Last+1) || indent(t.Last+1) > indent(starts[i])) {
			t.Last++
		}
		tests, previous = append(tests, t), starts[i]
	}

	from = 1
	if s.From != nil && len(tests) > 0 {
		if at := s.From.FindStringIndex(text); at != nil {
			from = min(tests[0].First, 1+strings.Count(text[:at[0]], "\n"))
		}
	}
	return tests, from
}
