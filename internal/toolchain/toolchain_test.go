package toolchain_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/toolchain"
	"github.com/kalku/action/workers"
)

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, root string, content files) {
	for name, text := range content {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o755))
	}
}

// machine has a language's real rules, and a runtime that is a script which prints its version.
// It starts with the first of the versions, and its installer has them all.
type machine struct {
	*testing.T
	known   language.Language
	request engine.Request
	tried   *[]string
}

func newMachine(t *testing.T, name, versions string, project files) machine {
	known := workers.All[slices.IndexFunc(workers.All, func(l language.Language) bool { return l.Name == name })]
	m := machine{t, known, engine.Request{Root: t.TempDir(), CacheDir: t.TempDir(), Scope: report.Scope{Kind: report.ScopeAll}}, new([]string)}
	write(t, m.request.Root, project)
	available, bin := strings.Fields(versions), t.TempDir()
	write(t, bin, files{"toy": "#!/bin/sh\necho Toy " + available[0]})
	t.Setenv("PATH", bin+":/usr/bin:/bin")

	runtime := known.Toolchain.Runtimes[0]
	runtime.Version, runtime.HomeVariable, runtime.Activate = []string{"toy"}, "", nil
	runtime.Installers = []language.Installer{{Home: "home", Command: func(want language.Pin, dir, _ string) []string {
		*m.tried = append(*m.tried, want.Version)
		for _, version := range available {
			if strings.HasPrefix(version+".", want.Version+".") || (want.Version == "stable" && version != available[0]) {
				write(t, dir, files{"home/bin/toy": "#!/bin/sh\necho Toy " + version})
				return []string{"true"}
			}
		}
		return []string{"sh", "-c", "echo no such version >&2; exit 1"}
	}}}
	m.known.Toolchain.Runtimes = []language.Runtime{runtime}
	return m
}

// run returns the version that tests would get, and all that the report would say.
func (m machine) run() (version, said string) {
	defer os.Setenv("PATH", os.Getenv("PATH"))
	warnings, err := toolchain.Select(m.Context(), m.request, []language.Language{m.known}, func(string) {})
	if err != nil {
		return "", err.Error()
	}
	printed, err := exec.Command("toy").Output()
	must(m.T, err)
	return strings.Fields(string(printed))[1], strings.Join(warnings, "\n")
}

func pyproject(requires string) string {
	return fmt.Sprintf("[project]\nrequires-python = %q\n", requires)
}

func TestAProjectGetsItsVersionOrIsToldWhyNot(t *testing.T) {
	const pythons, jdks = "3.13.5 3.10.9 3.11.4 3.12.7 3.14.1", "21.0.8 17.0.9 25.0.1"
	const nodes = "24.1.0 22.9.0 20.18.1"
	const toolchain17, oldWrapper = "java { toolchain { languageVersion = JavaLanguageVersion.of(17) } }", `distributionUrl=https\://example.com/gradle-7.6-bin.zip`
	for name, c := range map[string]struct {
		language, versions string
		project            files
		want, says         string
	}{
		"no wish":             {"python", pythons, files{"setup.py": ""}, "3.13.5", ""},
		"a pin":               {"python", pythons, files{"setup.py": "", ".python-version": "\ufeff# ours\r\n3.11\r\n3.12\r\n"}, "3.11.4", ""},
		"a pin above":         {"python", pythons, files{"a/b/setup.py": "", ".tool-versions": "nodejs 22\npython 3.12.7 3.11\n"}, "3.12.7", ""},
		"the nearest pin":     {"python", pythons, files{"a/setup.py": "", "a/.python-version": "3.10", ".python-version": "3.12"}, "3.10.9", ""},
		"3.1 is not 3.13":     {"python", pythons, files{"setup.py": "", ".python-version": "3.1"}, "3.13.5", "kalku needs 3.10 or newer"},
		"another patch":       {"python", pythons, files{"setup.py": "", ".python-version": "3.12.1"}, "3.12.7", "Python 3.12.7, not on the 3.12.1 that .python-version pins"},
		"no such version":     {"python", pythons, files{"setup.py": "", ".python-version": "3.99"}, "3.13.5", "could not be installed (exit status 1: no such version)"},
		"no version at all":   {"python", pythons, files{"setup.py": "", ".python-version": "../../x"}, "3.13.5", `cannot read the version "../../x" in .python-version`},
		"a range that fits":   {"python", pythons, files{"pyproject.toml": pyproject(">3.9, !=3.12.*")}, "3.13.5", ""},
		"an upper bound":      {"python", pythons, files{"pyproject.toml": pyproject(">=3.9,<3.12")}, "3.11.4", ""},
		"a lower bound":       {"python", pythons, files{"pyproject.toml": pyproject(">=3.14.0rc1")}, "3.14.1", ""},
		"compatible minor":    {"python", pythons, files{"pyproject.toml": pyproject("~=3.11")}, "3.13.5", ""},
		"compatible patch":    {"python", pythons, files{"pyproject.toml": pyproject("~=3.11.2")}, "3.11.4", ""},
		"one series":          {"python", pythons, files{"setup.cfg": "[options]\npython_requires = ==3.10.*\n"}, "3.10.9", ""},
		"one release":         {"python", pythons, files{"pyproject.toml": pyproject("===3.11.4")}, "3.11.4", ""},
		"Poetry's range":      {"python", pythons, files{"pyproject.toml": "[tool.poetry.dependencies]\npython = \"~3.12\"\n"}, "3.12.7", ""},
		"a pin out of range":  {"python", pythons, files{"pyproject.toml": pyproject(">=3.12"), ".python-version": "3.11"}, "3.13.5", "another file asks"},
		"two projects":        {"python", pythons, files{"a/Pipfile": `python_version = "3.11"`, "b/Pipfile": `python_version = "3.12"`}, "3.11.4", "that b/Pipfile pins"},
		"all too old":         {"python", pythons, files{"pyproject.toml": pyproject("<3.9")}, "3.13.5", "though pyproject.toml asks for <3.9"},
		"none to be had":      {"python", "3.13.5", files{"pyproject.toml": pyproject("<3.12")}, "", "python-version: \"3.11\"\n- uses: kalku/action/host@v1"},
		"an older release":    {"java", jdks, files{"pom.xml": "<java.version>1.8</java.version><profiles><release>25</release></profiles>"}, "21.0.8", ""},
		"a module's release":  {"java", jdks, files{"pom.xml": "", "a/pom.xml": "<maven.compiler.release>25</maven.compiler.release>"}, "25.0.1", ""},
		"Maven's toolchain":   {"java", jdks, files{"pom.xml": "<toolchains>\n<jdk>\n<version>17</version>"}, "17.0.9", ""},
		"Gradle's toolchain":  {"java", jdks, files{"settings.gradle": "", "app/build.gradle.kts": "// jvmToolchain(25)\n" + toolchain17}, "17.0.9", ""},
		"the newest of two":   {"java", jdks, files{"build.gradle": toolchain17, "a/build.gradle": "jvmToolchain(25)"}, "25.0.1", "not on the 17 that build.gradle pins"},
		"an old Gradle":       {"java", jdks, files{"build.gradle": "", "gradle/wrapper/gradle-wrapper.properties": oldWrapper}, "17.0.9", ""},
		"a vendor's name":     {"java", jdks, files{"pom.xml": "", ".tool-versions": "java adoptopenjdk-openj9-17.0.2+8"}, "17.0.9", ""},
		"a channel":           {"rust", "1.90.0 1.95.0", files{"Cargo.toml": "", "rust-toolchain.toml": "[toolchain]\nchannel = \"stable\""}, "1.95.0", ""},
		"a channel offline":   {"rust", "1.90.0", files{"Cargo.toml": "", "rust-toolchain": "stable\n"}, "1.90.0", "not on the stable that rust-toolchain pins"},
		"a newer Rust":        {"rust", "1.90.0 1.95.0", files{"Cargo.toml": `rust-version = "1.95"`}, "1.95.0", ""},
		"any later Elixir":    {"elixir", "1.18.3 1.19.5", files{"mix.exs": `[app: :a, elixir: "~> 1.14 or ~> 2.0"]`}, "1.18.3", ""},
		"a newer Elixir":      {"elixir", "1.18.3 1.19.5", files{"mix.exs": `elixir: "~> 1.19",`}, "1.19.5", ""},
		"an Elixir with OTP":  {"elixir", "1.18.3 1.17.3", files{"mix.exs": "", ".tool-versions": "elixir 1.17.3-otp-27"}, "1.17.3", ""},
		"an alias of nvm":     {"javascript", nodes, files{"package.json": "{}", ".nvmrc": "lts/Jod\n"}, "22.9.0", ""},
		"whatever is current": {"javascript", nodes, files{"package.json": "{}", ".nvmrc": "lts/*"}, "24.1.0", ""},
		"a v before the pin":  {"javascript", nodes, files{"package.json": "{}", ".node-version": "v20.18.1"}, "20.18.1", ""},
		"engines":             {"javascript", nodes, files{"package.json": `{"engines": {"npm": "9", "node": "^18.18 || 20.x"}}`}, "20.18.1", ""},
		"a pin beside go.mod": {"go", "1.26.1 1.24.2", files{"go.mod": "", ".tool-versions": "golang 1.24.2"}, "1.24.2", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, said := newMachine(t, c.language, c.versions, c.project).run()
			if got != c.want || !strings.Contains(said, c.says) || (said == "") != (c.says == "") {
				t.Errorf("got %q, want %q; it said: %s", got, c.want, said)
			}
		})
	}
}

func TestOnlyAChangedProjectsVersionIsInstalledAndOnlyOnce(t *testing.T) {
	m := newMachine(t, "python", "3.13.5 3.12.7", files{"a/setup.py": "", "a/.python-version": "3.12.1", "b/setup.py": ""})
	m.request.Scope.Kind, m.request.Changed = report.ScopeDiff, diffscope.Scope{"a/README.md": {}, "b/b.py": {}}
	if version, said := m.run(); version != "3.13.5" || said != "" {
		t.Errorf("got %s: %s", version, said)
	}
	m.request.Changed["a/a.py"] = diffscope.Lines{}
	_, first := m.run()
	if version, said := m.run(); version != "3.12.7" || said != first || !slices.Equal(*m.tried, []string{"3.12.1", "3.12"}) {
		t.Errorf("got %s after trying %v: %s", version, *m.tried, said)
	}
}

func TestGradlesDistributionIsPutWhereItsWrapperLooks(t *testing.T) {
	var asked []string
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.URL.Path)
		fmt.Fprint(w, "the archive")
	}))
	defer relay.Close()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv(language.RelayEnv, relay.URL)
	m := newMachine(t, "java", "17.0.9", files{
		"build.gradle": "", "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=https\\://services.gradle.org/distributions/gradle-8.5-bin.zip\r\n",
	})
	m.run()
	m.run()
	content, _ := os.ReadFile(filepath.Join(home, ".gradle/wrapper/dists/gradle-8.5-bin/5t9huq95ubn472n8rpzujfbqh/gradle-8.5-bin.zip"))
	if string(content) != "the archive" || !slices.Equal(asked, []string{"/https/services.gradle.org/distributions/gradle-8.5-bin.zip"}) {
		t.Errorf("got %q after asking for %v", content, asked)
	}
}

func TestTheVersionThatCountsIsThatOfTheHomeVariable(t *testing.T) {
	m, home := newMachine(t, "java", "17.0.9", files{"pom.xml": "", ".java-version": "17"}), t.TempDir()
	write(t, home, files{"bin/toy": "#!/bin/sh\necho Toy 21.0.8"})
	t.Setenv("TOY_HOME", home)
	m.known.Toolchain.Runtimes[0].HomeVariable = "TOY_HOME"
	if version, said := m.run(); version != "17.0.9" || said != "" || !strings.HasPrefix(os.Getenv("TOY_HOME"), m.request.CacheDir) {
		t.Errorf("got %s in %s: %s", version, os.Getenv("TOY_HOME"), said)
	}
}
