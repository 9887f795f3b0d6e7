// Package java carries the Java worker, which is written in Java, and starts it on the project's JDK.
package java

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/kalku/action/internal/language"
)

//go:embed src plugins
var source embed.FS

// Language is Java, built with Maven or Gradle.
var Language = language.Language{
	Name:       "java",
	Extensions: []string{".java"},
	Manifests:  append([]string{mavenManifest}, gradleManifests...),
	Grouping:   language.Outermost,
	Disposable: []string{"target", "build", ".gradle"},
	Tests: language.TestSyntax{
		Files:   regexp.MustCompile(`\.java$`),
		Apart:   regexp.MustCompile(`(^|/)src/test/.*\.java$`),
		Imports: regexp.MustCompile(`^\s*import `),
		Opening: regexp.MustCompile(`(?s)@(?:\w+\.)*(?:Parameterized|Repeated)?Test\b.*?\bvoid\s+([\pL\w]+)\s*\(`),
	},
	Source:    sourceTraits,
	Toolchain: toolchainTraits,
	Settings: []language.Setting{
		{Key: "build_tool", Kind: language.Text, ChoosesSites: true, Help: `"maven" or "gradle", for a project that has both; the default is Maven`},
		{Key: "command", Kind: language.TextList, Help: "the command that runs the build tool; the default is the project's wrapper, or else mvn or gradle"},
		{Key: "build_args", Kind: language.TextList, ChoosesSites: true, Help: "more arguments for the build tool, such as a profile"},
		{Key: "failsafe", Kind: language.Boolean, Help: "also run the integration tests of Maven's Failsafe plugin"},
		{Key: "test_tasks", Kind: language.TextList, Help: "Gradle's test tasks to run besides test, such as integrationTest"},
		{Key: "jvm_args", Kind: language.TextList, Help: "more arguments for the JVM that runs the tests"},
	},
	Command: command,
	Doctor:  doctor,
}

func command(ctx context.Context, launch language.Launch) ([]string, error) {
	kit, err := findJDK(ctx)
	if err != nil {
		return nil, err
	}
	var tool buildTool
	if launch.Origin != "" {
		if tool, err = findBuildTool(launch); err != nil {
			return nil, err
		}
	}
	home, err := language.Unpack(launch.Cache, source, "", func(dir string) error { return compile(ctx, kit, dir) })
	if err != nil {
		return nil, err
	}
	line := append(inUnicodeLocale(kit.program("java")),
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms48m", "-XX:-UsePerfData",
		// By default the JVM prints its warnings to standard output, which carries the protocol.
		"-Xlog:disable", "-XX:+DisplayVMOutputToStderr",
		"-cp", filepath.Join(home, "classes"), "kalku.worker.Main", home, tool.name)
	return append(line, tool.command...), nil
}

// compile builds classes that any supported JDK can run.
func compile(ctx context.Context, kit jdk, dir string) error {
	files, err := fs.Glob(source, "src/kalku/*/*.java")
	if err != nil {
		return err
	}
	level := strconv.Itoa(oldestJDK)
	line := append(inUnicodeLocale(kit.program("javac")), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
		"-source", level, "-target", level, "-encoding", "UTF-8", "-nowarn", "-proc:none", "-XDstringConcat=inline",
		"--add-exports", "java.base/jdk.internal.misc=ALL-UNNAMED",
		"--add-exports", "java.base/jdk.internal.module=ALL-UNNAMED", "-d", "classes")
	javac := exec.CommandContext(ctx, line[0], append(line[1:], files...)...)
	javac.Dir = dir
	if output, err := javac.CombinedOutput(); err != nil {
		return fmt.Errorf("the Java worker does not compile with the JDK in %s: %w\n%s", kit.home, err, output)
	}
	return nil
}

var unicodeLocale = regexp.MustCompile(`(?i)utf-?8`)

// inUnicodeLocale returns a command line that runs a program in a UTF-8 locale. In any other
// locale, a JVM cannot open a file with an accent in its path.
func inUnicodeLocale(program string) []string {
	if unicodeLocale.MatchString(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))) {
		return []string{program}
	}
	return []string{"env", "LC_ALL=C.UTF-8", "KALKU_USERS_LOCALE=" + os.Getenv("LC_ALL"), program}
}
