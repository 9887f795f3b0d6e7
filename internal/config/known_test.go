package config_test

import (
	"io/fs"
	"slices"
	"testing"

	"github.com/kalku/action/internal/config"
)

func TestAKnownFailureIsNamedWithWildcardsAlone(t *testing.T) {
	run := config.Run{KnownFailures: []string{"tests/test_a.py::test_b[1-2]", "*Network*", "Test?"}}
	for name, want := range map[string]bool{
		"tests/test_a.py::test_b[1-2]": true, "tests/test_a.py::test_b1": false, "a/b.TestNetwork/down": true, "TestA": true, "TestAB": false,
	} {
		if run.IsKnownFailure(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestTheLineToAddReadsBackAndKeepsWhatWasListed(t *testing.T) {
	tests := []string{`says "hi" <\ é>`, "two\nlines"}
	text := "[run]\n" + config.Run{KnownFailures: []string{"Old*"}}.KnownFailuresLine(tests)
	read, err := config.Load(func(path string) ([]byte, error) {
		if path != config.FileName {
			return nil, fs.ErrNotExist
		}
		return []byte(text), nil
	}, ".", nil)
	if err != nil || !slices.Equal(read.Run.KnownFailures, append([]string{"Old*"}, tests...)) {
		t.Errorf("%s gave %q, error %v", text, read.Run.KnownFailures, err)
	}
}

func TestAPullRequestCannotExcuseItsOwnRedTest(t *testing.T) {
	head := config.Default()
	head.Run.KnownFailures = []string{"*"}
	if merged, changed := config.Guard(config.Default(), head, nil); merged.Run.IsKnownFailure("TestA") || len(changed) != 1 {
		t.Errorf("got %q, and listed %q", merged.Run.KnownFailures, changed)
	}
}
