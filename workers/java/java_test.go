package java_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestMain(m *testing.M) { kalkutest.Main(m) }

func oneWorker(req *engine.Request) { req.Config.Run.Workers = 1 }

func TestMavenModulesAreTestedAsSurefireWould(t *testing.T) {
	root := kalkutest.Project(t, "java/maven_modules")
	outside := t.TempDir()
	t.Setenv("OUTSIDE", outside)
	r := kalkutest.Run(t, root)
	if _, err := os.Stat(filepath.Join(outside, "ended")); err != nil {
		t.Errorf("no JVM was ended from outside: %v", err)
	}
	kalkutest.Want(t, root, r)
	wantComplete(t, r)
	var skipped []string
	for _, file := range r.Skipped {
		skipped = append(skipped, filepath.Base(file.File)+": "+file.Reason)
	}
	if slices.Sort(skipped); !slices.Equal(skipped, []string{"Broken.java: excluded by run.exclude", "Legacy.java: not built here", "Parser.java: generated"}) {
		t.Errorf("skipped %q", skipped)
	}
	if w := find(t, r, "Tool.triple", "3"); *w.KilledBy != "ToolCheck.triples" || w.CoveringCount != 1 {
		t.Errorf("killed by %s, one of %d tests", *w.KilledBy, w.CoveringCount)
	}
}

func TestPackagedModulesWithServicesAndArchitectureRules(t *testing.T) {
	root := kalkutest.Project(t, "java/packaged")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	wantComplete(t, r)
}

func TestEveryFormMeansItsPatch(t *testing.T) {
	root := kalkutest.Project(t, "java/forms")
	// No locale, as in a bare container.
	for _, name := range []string{"LANG", "LC_ALL", "LC_CTYPE"} {
		t.Setenv(name, "")
	}
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	wantComplete(t, r)
	for _, want := range []struct{ enclosing, original, replacement string }{
		{"Cast.all", "a && b", "(a || b)"},
		{"Cast.any", "a || b || c", "(a || b) && c"},
		{"Cast.negative", "1_000L", "1001L"},
		{"Cast.note", "seen.add(code);", "{}"},
		{"Proposed.conditions", "flag", "!(flag)"},
		{"Proposed.conditions", "!flag", "flag"},
		{"Proposed.literals", "\"\"\"\n            text\"\"\"", `""`},
	} {
		if got := find(t, r, want.enclosing, want.original).Replacement; got != want.replacement {
			t.Errorf("%q becomes %q, not %q", want.original, got, want.replacement)
		}
	}
	if why := find(t, r, "Cast.near", ">=").Why; !strings.Contains(why, "never with equal sides") {
		t.Errorf("why: %s", why)
	}
	for _, rule := range []string{"logging", "message", "capacity", "release", "locking", "serial-version", "hash-seed"} {
		if r.Noise[rule] == 0 {
			t.Errorf("the rule %s left nothing out: %v", rule, r.Noise)
		}
	}
	wantPatchesAgree(t, root, r, ".", testNG("forms.CastTest"))
}

func TestAHangLeavesTheJVMWarm(t *testing.T) {
	kalkutest.WantOneProcess(t)
	root := kalkutest.Project(t, "java/hangs")
	kalkutest.Want(t, root, kalkutest.Run(t, root, oneWorker))
}

func TestGradleProjectsWithASharedSpringContext(t *testing.T) {
	root := kalkutest.Project(t, "java/gradle_spring")
	edit(t, root, "lib/src/main/java/lib/Prices.java", "ñ", "\xf1")
	wantLeftEmpty(t, "BUILDS")
	wantLeftEmpty(t, "LEFT")
	contexts := filepath.Join(t.TempDir(), "contexts")
	t.Setenv("CONTEXTS", contexts)
	r := kalkutest.Run(t, root, oneWorker)
	log, _ := os.ReadFile(contexts)
	// Each line is a run of a test: the class loader of Spring, the context, and the test's name.
	runs, contextOf, renewed := strings.Fields(string(log)), map[string]string{}, false
	for _, run := range runs {
		parts := strings.Split(run, "/")
		renewed = renewed || (contextOf[parts[0]] != "" && contextOf[parts[0]] != parts[1])
		contextOf[parts[0]] = parts[1]
	}
	if repeated := len(slices.Compact(slices.Clone(runs))) < len(runs); !repeated || !renewed {
		t.Errorf("a test ran twice in one context: %v; Spring stayed loaded for a new context: %v\n%s", repeated, renewed, log)
	}
	kalkutest.Want(t, root, r)
	wantComplete(t, r)
	wantUnmeasured(t, r, "Tool.java [[4 4]] not built here: it is in the source set tools, and only main is mutated; ")
}

func TestABrokenProjectIsAnErrorThatNamesTheCause(t *testing.T) {
	const jupiter = "<dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-api</artifactId><version>5.14.4</version></dependency>"
	for _, c := range []struct{ name, file, old, changed, want string }{
		{"syntax", "src/main/java/shop/Shop.java", "return 7;", "return 7", "src/main/java/shop/Shop.java:[40,"},
		{"JVM argument", "pom.xml", "</properties>", "<argLine>-XX:+NoSuchFlag</argLine></properties>", "NoSuchFlag"},
		{"dependency", "pom.xml", "<scope>test</scope>", "<scope>system</scope><systemPath>/no/such/junit.jar</systemPath>", "junit:junit:jar:4.13.2"},
		{"no engine", "pom.xml", "</dependencies>", jupiter + "</dependencies>", "no test was found in the project, though shop.ShopTest has some"},
		{"exit", "src/test/java/shop/ShopTest.java", "assertTrue(Shop.adult(18));", "System.exit(0);", "end their JVM with no change made"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := kalkutest.Project(t, "conformance/java")
			edit(t, root, c.file, c.old, c.changed)
			r := kalkutest.Run(t, root, oneWorker)
			if errors := strings.Join(r.Errors, "\n"); r.Exit != report.ExitUnmeasured || !strings.Contains(errors, c.want) {
				t.Errorf("exit %d: %s", r.Exit, errors)
			}
		})
	}
}

func wantComplete(t *testing.T, r *report.Report) {
	t.Helper()
	if !r.Complete || len(r.Warnings)+len(r.FlakyTests) > 0 || r.Counts[report.CompileError] > 0 {
		t.Errorf("incomplete %q, warnings %q, flaky %q, counts %v", r.Incomplete, r.Warnings, r.FlakyTests, r.Counts)
	}
}

// wantLeftEmpty names a new folder in a variable, and checks when the test ends that nothing is in it.
func wantLeftEmpty(t *testing.T, variable string) {
	t.Helper()
	folder := t.TempDir()
	t.Setenv(variable, folder)
	t.Cleanup(func() {
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("$%s holds %v (error %v)", variable, left, err)
		}
	})
}

// wantUnmeasured takes entries of the form "FILE LINES REASON; FIX".
func wantUnmeasured(t *testing.T, r *report.Report, want ...string) {
	t.Helper()
	var got []string
	for _, u := range r.Unmeasured {
		got = append(got, fmt.Sprintf("%s %v %s; %s", filepath.Base(u.File), u.Lines, u.Reason, u.Fix))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("unmeasured:\n%s", strings.Join(got, "\n"))
	}
}

func find(t *testing.T, r *report.Report, enclosing, original string) report.Wekufe {
	t.Helper()
	i := slices.IndexFunc(r.Wekufe, func(w report.Wekufe) bool { return w.Enclosing == enclosing && w.Original == original })
	if i < 0 {
		t.Fatalf("no wekufe of %q in %s", original, enclosing)
	}
	return r.Wekufe[i]
}

func edit(t *testing.T, root, file, old, changed string) {
	t.Helper()
	path := filepath.Join(root, file)
	content, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(content, []byte(old)) {
		t.Fatalf("%s does not hold %q: %v", file, old, err)
	}
	if err := os.WriteFile(path, bytes.Replace(content, []byte(old), []byte(changed), 1), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestALongChainOfCallsCompiles(t *testing.T) {
	root := kalkutest.Project(t, "incremental/java")
	chain := "class Chain { Object text = new StringBuilder()" + strings.Repeat(".reverse()", 2000) + "; }\n"
	if err := os.WriteFile(root+"/src/test/java/shop/Chain.java", []byte(chain), 0o644); err != nil {
		t.Fatal(err)
	}
	if r := kalkutest.Run(t, root); !r.Complete || r.Counts[report.Killed] == 0 {
		t.Errorf("%v, incomplete %.300q", r.Counts, r.Incomplete)
	}
}

func TestCodeThatOnlyAPlainRunReachesIsKilled(t *testing.T) {
	root := kalkutest.Project(t, "java/child")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	wantComplete(t, r)
}

func TestArithmeticAndReturn(t *testing.T) {
	root := kalkutest.Project(t, "java/spells")
	r := kalkutest.Run(t, root, oneWorker)
	kalkutest.Want(t, root, r)
	wantComplete(t, r)
}
