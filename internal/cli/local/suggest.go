package local

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/kalku/action/internal/reni"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
)

// Suggestion is a test that kills a wekufe, or the reason why there is none.
type Suggestion struct {
	Test    *report.OfferedTest `json:"test,omitempty" jsonschema:"a whole new test file, by its path from the repository's root"`
	Witness *report.Witness     `json:"witness,omitempty" jsonschema:"the call whose outcome the change alters"`
	Written bool                `json:"written" jsonschema:"whether the file was added to the project"`
	Note    string              `json:"note"`
}

// suggestion adds the test to the project if write is set.
func (w Found) suggestion(write bool) (Suggestion, error) {
	s := Suggestion{Test: w.OfferedTest, Witness: w.Witness, Note: format.OfferedNote}
	switch {
	case w.Outcome == report.NotRun || w.Outcome == report.Error || w.Outcome == report.Nondeterministic:
		return s, fmt.Errorf("could not tell: %s. %s", strings.Join(w.Run.Incomplete, "; "), w.Why)
	case w.Outcome != report.Survived:
		s.Note = fmt.Sprintf("No test to offer: the outcome at %s is %s, and only a survivor gets one.", w.Location(), w.Outcome)
	case w.Witness == nil:
		s.Note = "No test to offer: kalku found no call whose outcome this change alters. There may still be one."
	case w.OfferedTest == nil:
		s.Note = "No test to offer: kalku could not write this call as a test that works. " + format.Witness(w.Wekufe)
	case write:
		s.Written = true
		return s, addFile(w.root, *w.OfferedTest)
	}
	return s, nil
}

func addFile(dir string, test report.OfferedTest) error {
	err := reni.CreateInside(dir, test.File, test.Text)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is there already; move it, or leave out --write and copy the test", test.File)
	}
	return err
}
