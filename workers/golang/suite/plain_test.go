package suite

import (
	"strings"
	"testing"
)

func TestAPlainRunNarrowsTheUsersOwnChoice(t *testing.T) {
	few, most := Choice{Run: []string{"A"}, Skip: []string{"B", "C"}}, Choice{Run: []string{"A", "B"}, Skip: []string{"C"}}
	for _, c := range []struct {
		choice     Choice
		args, want string
	}{
		{Choice{Run: []string{"A"}}, "-test.run A/x", ""},
		{few, "-test.skip=A/x", "-test.run=^(A)$"},
		{few, "-test.run A/x", "-test.skip=^(B|C)$"},
		{most, "-test.skip=A/x", "-test.skip=^(C)$|A/x"},
		{Choice{Added: "D"}, "-test.skip=D", "-test.run=^(D)$ -test.skip="},
	} {
		if got := strings.Join(c.choice.filter(strings.Fields(c.args)), " "); got != c.want {
			t.Errorf("%v after %q: got %q", c.choice, c.args, got)
		}
	}
}
