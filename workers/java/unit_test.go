package java_test

import (
	"os/exec"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
)

// The worker's unit tests are JUnit classes in the folder test.
func TestTheWorkersUnitTestsPass(t *testing.T) {
	kalkutest.SkipIfShort(t)
	tests := junit
	tests.main += " --include-engine junit-jupiter --details summary"
	tests.options = "--add-exports java.base/jdk.internal.misc=ALL-UNNAMED --add-exports java.base/jdk.internal.module=ALL-UNNAMED"
	if output, err := exec.CommandContext(t.Context(), "sh", "-c", tests.command(t, "src test")).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
