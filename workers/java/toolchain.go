package java

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/kalku/action/internal/language"
)

const (
	oldestJDK     = 17
	mavenManifest = "pom.xml"
)

var (
	gradleManifests = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}
	javaHome        = regexp.MustCompile(`java\.home = (.*)`)
	javaVersion     = regexp.MustCompile(`JAVA_VERSION="((?:1\.)?(\d+)[^"]*)"`)
)

// jdk is an installed JDK that is new enough.
type jdk struct{ home, version string }

func (j jdk) program(name string) string { return filepath.Join(j.home, "bin", name) }

// findJDK takes the JDK that Maven and Gradle would: JAVA_HOME, or else the java on PATH.
func findJDK(ctx context.Context) (jdk, error) {
	fix := fmt.Sprintf("install JDK %d or newer and set JAVA_HOME to it", oldestJDK)
	kit := jdk{home: os.Getenv("JAVA_HOME")}
	if kit.home == "" {
		// Only the JVM knows its home: what is on PATH may be a version manager's script.
		output, err := exec.CommandContext(ctx, "java", "-XshowSettings:properties", "-version").CombinedOutput()
		found := javaHome.FindSubmatch(output)
		if err != nil || found == nil {
			return kit, fmt.Errorf("JAVA_HOME is not set and no working java is on PATH; %s", fix)
		}
		kit.home = string(found[1])
	}
	release, err := os.ReadFile(filepath.Join(kit.home, "release"))
	found := javaVersion.FindSubmatch(release)
	if err != nil || found == nil {
		return kit, fmt.Errorf("%s is not a JDK; %s", kit.home, fix)
	}
	kit.version = string(found[1])
	if feature, _ := strconv.Atoi(string(found[2])); feature < oldestJDK {
		return kit, fmt.Errorf("the JDK in %s is version %s; %s", kit.home, kit.version, fix)
	}
	if !exists(kit.program("javac")) {
		return kit, fmt.Errorf("the Java in %s has no compiler; %s", kit.home, fix)
	}
	return kit, nil
}

// buildTool is "maven" or "gradle", and the command that runs it in the project's folder.
type buildTool struct {
	name    string
	command []string
}

func findBuildTool(launch language.Launch) (buildTool, error) {
	dir := filepath.Join(launch.Origin, filepath.FromSlash(launch.Project))
	has := func(name string) bool { return exists(filepath.Join(dir, name)) }
	name, _ := launch.Settings["build_tool"].(string)
	if name == "" {
		name = "gradle"
		if has(mavenManifest) {
			name = "maven"
		}
	}
	var program, wrapper string
	switch {
	case name == "maven" && has(mavenManifest):
		program, wrapper = "mvn", "mvnw"
	case name == "gradle" && slices.ContainsFunc(gradleManifests, has):
		program, wrapper = "gradle", "gradlew"
	case name == "maven" || name == "gradle":
		return buildTool{}, fmt.Errorf("%s has no build file for %s; correct java.build_tool", launch.Project, name)
	default:
		return buildTool{}, fmt.Errorf(`java.build_tool is %q; set it to "maven" or "gradle"`, name)
	}

	line := textList(launch.Settings["command"])
	switch {
	case len(line) > 0:
		if _, err := exec.LookPath(line[0]); err != nil && !has(line[0]) {
			return buildTool{}, fmt.Errorf("java.command starts with %q, which was not found; install it or correct the setting", line[0])
		}
	case has(wrapper):
		// A wrapper is often committed without its executable bit.
		line = []string{"sh", "./" + wrapper}
	default:
		if _, err := exec.LookPath(program); err != nil {
			return buildTool{}, errors.New(program + " is not on PATH and the project has no " + wrapper + "; install it, or name it in java.command")
		}
		line = []string{program}
	}
	return buildTool{name, line}, nil
}

// textList reads a list setting, which has been through JSON when it comes from another process.
func textList(value any) []string {
	texts, _ := value.([]string)
	items, _ := value.([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
