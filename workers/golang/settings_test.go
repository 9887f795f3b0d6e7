package golang

import (
	"strings"
	"testing"
)

func TestTestArgs(t *testing.T) {
	args, err := settings{"test_args": []any{"-run", "X", "--timeout=1s", "-args", "-own"}}.testArgs("-mod=mod -short -count=2")
	if got := strings.Join(args, " "); err != nil || got != "-test.short -test.run X -test.timeout=1s -own" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, refused := range []string{"-count=1", "-test.shuffle=on", "-tags=x"} {
		if _, err := (settings{"test_args": []any{refused}}).testArgs(""); err == nil || !strings.Contains(err.Error(), refused) {
			t.Errorf("%s: %v", refused, err)
		}
	}
}
