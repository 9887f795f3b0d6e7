package java_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

// quickJVM are the options of a JVM that lives for a second.
const quickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

// runner is a test framework's own command line, which starts far faster than Maven.
type runner struct {
	artifacts []string
	main      string
	// options are for both javac and java.
	options string
}

var junit = runner{
	artifacts: []string{"org.junit.platform:junit-platform-console-standalone:1.14.4"},
	main:      `org.junit.platform.console.ConsoleLauncher execute --fail-if-no-tests --scan-classpath "$out"`,
}

func testNG(classes string) runner {
	return runner{
		artifacts: []string{"org.testng:testng:7.12.0", "org.jcommander:jcommander:1.83", "org.slf4j:slf4j-api:2.0.16"},
		main:      "org.testng.TestNG -usedefaultlisteners false -testclass " + classes,
	}
}

// command compiles the Java files in some folders and runs their tests, with an empty temporary folder.
func (r runner) command(t *testing.T, folders string) string {
	t.Helper()
	return fmt.Sprintf(`export LC_ALL=C.UTF-8 && out=$(mktemp -d '%s/XXXXXX') jars='%s' &&
		javac -J%s %s -proc:none -encoding UTF-8 -cp "$jars" -d "$out" $(find %s -name '*.java') &&
		java %s %s -ea -Djava.io.tmpdir="$out" -cp "$out:$jars" %s`,
		t.TempDir(), r.classPath(t), strings.ReplaceAll(quickJVM, " ", " -J"), r.options, folders, quickJVM, r.options, r.main)
}

// classPath fetches the jars through Maven, once for all runs of the tests.
func (r runner) classPath(t *testing.T) string {
	t.Helper()
	folder := filepath.Join(os.Getenv("KALKU_CACHE_DIR"), "java-test-jars")
	var jars []string
	for _, artifact := range r.artifacts {
		jar := filepath.Join(folder, strings.Join(strings.Split(artifact, ":")[1:], "-")+".jar")
		if _, err := os.Stat(jar); err != nil {
			mvn := exec.CommandContext(t.Context(), "mvn", "-B", "-q", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy",
				"-Dartifact="+artifact, "-DoutputDirectory="+folder)
			if output, err := mvn.CombinedOutput(); err != nil {
				t.Fatalf("cannot fetch %s: %v\n%s", artifact, err, output)
			}
		}
		jars = append(jars, jar)
	}
	return strings.Join(jars, ":")
}

// wantPatchesAgree checks a module's kills and survivors by patching each in and running the module's tests.
func wantPatchesAgree(t *testing.T, root string, r *report.Report, module string, tests runner) {
	t.Helper()
	sources := filepath.Join(module, "src")
	judged := slices.DeleteFunc(slices.Clone(r.Wekufe), func(w report.Wekufe) bool {
		return w.Outcome == report.NoCoverage || !strings.HasPrefix(w.File, sources)
	})
	kalkutest.Cold(t, root, &report.Report{Wekufe: judged}, tests.command(t, sources+"/*/java"))
}
