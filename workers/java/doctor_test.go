package java_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/workers/java"
)

func TestDoctorSaysWhatItFoundAndWhatIsMissing(t *testing.T) {
	jdk := func(version string) map[string]string {
		return map[string]string{"release": `JAVA_VERSION="` + version + `"`, "bin/javac": ""}
	}
	for _, c := range []struct {
		name     string
		home     map[string]string
		project  string
		settings map[string]any
		want     string
	}{
		{"no Java", nil, "pom.xml", nil, "fix: JAVA_HOME is not set and no working java is on PATH; install JDK 17"},
		{"old JDK", jdk("1.8.0_402"), "pom.xml", nil, "is version 1.8.0_402; install JDK 17"},
		{"runtime only", map[string]string{"release": `JAVA_VERSION="21"`}, "pom.xml", nil, "has no compiler"},
		{"not a JDK", map[string]string{}, "pom.xml", nil, "is not a JDK"},
		{"no Maven", jdk("21.0.2"), "pom.xml", nil, "fix: mvn is not on PATH"},
		{"wrapper", jdk("21.0.2"), "build.gradle.kts gradlew", nil, "found: gradle (sh ./gradlew)"},
		{"both", jdk("21.0.2"), "pom.xml mvnw build.gradle", nil, "found: maven (sh ./mvnw)"},
		{"chosen", jdk("21.0.2"), "pom.xml build.gradle", map[string]any{"build_tool": "gradle"}, "fix: gradle is not on PATH"},
		{"unknown tool", jdk("21.0.2"), "pom.xml", map[string]any{"build_tool": "ant"}, `java.build_tool is "ant"`},
		{"missing command", jdk("21.0.2"), "pom.xml", map[string]any{"command": []any{"mvnd"}}, `starts with "mvnd"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("PATH", t.TempDir())
			t.Setenv("JAVA_HOME", "")
			if c.home != nil {
				t.Setenv("JAVA_HOME", folder(t, c.home))
			}
			files := map[string]string{}
			for name := range strings.FieldsSeq(c.project) {
				files[name] = ""
			}
			var said string
			for _, check := range java.Language.Doctor(t.Context(), language.Launch{Origin: folder(t, files), Project: ".", Settings: c.settings}) {
				said += "found: " + check.Found + "\nfix: " + check.Fix + "\n"
			}
			if !strings.Contains(said, c.want) {
				t.Errorf("no %q in:\n%s", c.want, said)
			}
		})
	}
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
