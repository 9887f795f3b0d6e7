//go:build linux

package bot

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/workers"
)

const addTestVerb = "add-test"

var (
	namedAsTest = regexp.MustCompile(`(?i)test|spec`)
	// hidden is a part of a path that starts with a dot, as the folders of workflows and hooks do.
	hidden = regexp.MustCompile(`(^|/)\.`)
)

// addTests commits each test that the thread offers, and says what became of it.
func (c givenCommand) addTests(ctx context.Context, tests []report.OfferedTest) error {
	tests = slices.DeleteFunc(tests, func(test report.OfferedTest) bool { return !isTestFile(test.File) })
	if len(tests) == 0 {
		return c.answer(ctx, "This thread offers no test to add.")
	}
	var results []string
	for _, test := range tests {
		result, err := c.addTest(ctx, test)
		if err != nil {
			return err
		}
		results = append(results, fmt.Sprintf(result, format.MarkdownCode(test.File)))
	}
	return c.answer(ctx, strings.Join(results, "\n\n"))
}

// addTest returns a sentence with %s for the file.
func (c givenCommand) addTest(ctx context.Context, test report.OfferedTest) (string, error) {
	file, err := c.fileOnBranch(ctx, test.File)
	if err == nil && file.Exists() && file.Content != test.Text {
		return "%s exists already, and kalku only creates new files.", nil
	}
	if err == nil && !file.Exists() {
		file.Content = test.Text
		err = c.repo.Commit(ctx, file, fmt.Sprintf("Add a test in %s\n\nIt pins today's behaviour. Asked for by %s in a review thread.", test.File, c.Author))
	}
	if cannotCommit(err) {
		c.log.Info("cannot commit a test", "error", err)
		return "kalku cannot commit to this branch. Save the test above as %s.", nil
	}
	if err != nil {
		return "", err
	}
	c.log.Info("committed a test", "file", test.File, "by", c.Author)
	return "Added %s. It pins today's behaviour, so check that this is what you want.", nil
}

// isTestFile keeps the command to tests. The path comes from a process that ran the pull request's code.
func isTestFile(file string) bool {
	isSource := slices.ContainsFunc(workers.All, func(known language.Language) bool { return slices.Contains(known.Extensions, path.Ext(file)) })
	return isSource && fs.ValidPath(file) && format.Visible(file) == file && !strings.ContainsAny(file, "?#%\\\n") &&
		!hidden.MatchString(file) && namedAsTest.MatchString(file)
}
