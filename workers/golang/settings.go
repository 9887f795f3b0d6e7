package golang

import (
	"fmt"
	"slices"
	"strings"
)

// settings is the [go] table.
type settings map[string]any

func (s settings) list(key string) []string {
	values, _ := s[key].([]any)
	var texts []string
	for _, value := range values {
		texts = append(texts, fmt.Sprint(value))
	}
	return texts
}

func (s settings) buildFlags() []string {
	flags := s.list("build_flags")
	if tags := s.list("tags"); len(tags) > 0 {
		flags = append(flags, "-tags="+strings.Join(tags, ","))
	}
	return flags
}

var (
	// passedOn are the flags that go test hands to a test binary under the prefix "test.".
	passedOn = []string{"fullpath", "parallel", "run", "short", "skip", "timeout", "v"}
	// refused are the flags that would change how often tests run, or in which order.
	refused = []string{"count", "cpu", "failfast", "shuffle"}
)

// testArgs turns the test flags of GOFLAGS, and then test_args, into what a test binary takes.
func (s settings) testArgs(goflags string) ([]string, error) {
	var args []string
	for _, flag := range strings.Fields(goflags) {
		if slices.Contains(passedOn, flagName(flag)) {
			args = append(args, "-test."+strings.TrimLeft(flag, "-"))
		}
	}
	for _, arg := range s.list("test_args") {
		switch name := flagName(arg); {
		case slices.Contains(refused, strings.TrimPrefix(name, "test.")):
			return nil, fmt.Errorf("go.test_args holds %s, but kalku decides how often and in which order tests run; remove it", arg)
		case name == "race" || name == "tags":
			return nil, fmt.Errorf("go.test_args holds the build flag %s; move it to go.build_flags", arg)
		case slices.Contains(passedOn, name):
			args = append(args, "-test."+strings.TrimLeft(arg, "-"))
		case name != "args":
			args = append(args, arg)
		}
	}
	return args, nil
}

func flagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// usesSanitizer reports whether tests are built with a detector that maps far more memory than it uses.
func (s settings) usesSanitizer(goflags string) bool {
	return slices.ContainsFunc(append(strings.Fields(goflags), s.buildFlags()...), func(flag string) bool {
		return slices.Contains([]string{"race", "msan", "asan"}, flagName(flag))
	})
}
