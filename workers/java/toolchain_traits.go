package java

import (
	"context"
	"crypto/md5"
	"fmt"
	"html"
	"math/big"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/kalku/action/internal/language"
)

var toolchainTraits = language.Toolchain{
	Runtimes:         []language.Runtime{javaRuntime},
	InstallVariables: []string{"JAVA_HOME*", "M2_HOME", "MAVEN_HOME", "GRADLE_HOME"},
	CacheVariables:   []string{"GRADLE_USER_HOME"},
	Caches:           []string{"$HOME/.m2", "$HOME/.gradle"},
	Kept:             []string{".m2/repository", ".m2/wrapper", ".gradle/caches/modules-2", ".gradle/wrapper"},
	SystemPaths:      []string{"/etc/java*", "/etc/maven"},
	SandboxPaths:     []string{"JAVA_HOME"},
	ProxyEnv:         proxyEnv,
	Registries: []string{
		"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org", language.CondaForgeHost,
		// Gradle's distributions are files of a release on GitHub.
		"services.gradle.org", "redirect+github.com", "redirect+release-assets.githubusercontent.com",
	},
	Prefetch:   gradleDistribution,
	OfflineEnv: []string{"MAVEN_ARGS=--offline"},
}

func proxyEnv(host string, port int) []string {
	options := fmt.Sprintf("-Dhttp.nonProxyHosts=localhost -Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]d "+
		"-Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]d", host, port)
	return []string{"MAVEN_OPTS=" + options + " -Daether.connector.http.useSystemProperties=true", "GRADLE_OPTS=" + options}
}

const wrapperProperties = "gradle/wrapper/gradle-wrapper.properties"

var (
	gradleBuilds    = []string{"build.gradle", "build.gradle.kts"}
	gradleComments  = regexp.MustCompile(`(?m)^\s*//.*`)
	gradleToolchain = regexp.MustCompile(`(?:JavaLanguageVersion\.of|jvmToolchain)\(\s*["']?(\d+)`)
	// A profile often holds what is meant for one JDK only.
	notAlwaysInPom  = regexp.MustCompile(`(?s)<!--.*?-->|<profiles>.*?</profiles>`)
	distributionURL = regexp.MustCompile(`(?m)^distributionUrl\s*=\s*(\S+)`)
)

// javaRuntime reads only the first number of a pin, as the rest differs between vendors.
var javaRuntime = language.Runtime{
	Name: "Java", Version: []string{"java", "--version"}, HomeVariable: "JAVA_HOME", Oldest: fmt.Sprint(oldestJDK),
	Rules: []language.VersionRule{
		{Files: gradleBuilds, InModules: true, Ignore: gradleComments, Pattern: gradleToolchain},
		{Files: []string{mavenManifest}, Ignore: notAlwaysInPom, Pattern: regexp.MustCompile(`(?s)<toolchains>\s*<jdk>.*?<version>\s*(?:1\.)?(\d+)[\d.]*\s*<`)},
		{Files: []string{".java-version"}, Pattern: regexp.MustCompile(`\A\s*(?:[a-z][\w-]*-)?(?:1\.)?(\d+)`)},
		{Files: []string{".sdkmanrc"}, Pattern: regexp.MustCompile(`(?m)^java=(\d+)`)},
		language.ToolVersions("java", `(?:[a-z][a-z\d-]*?-)?(?:1\.)?(\d+)`),
		// One JDK builds all modules, so it must be as new as the newest of their toolchains.
		{Files: gradleBuilds, InModules: true, Ignore: gradleComments, Pattern: gradleToolchain, Range: language.AtLeast},
		{
			Files: gradleBuilds, InModules: true, Ignore: gradleComments, Range: language.AtLeast,
			Pattern: regexp.MustCompile(`(?:(?:source|target)Compatibility|options\.release(?:\.set)?)[ =("']*(?:JavaVersion\.VERSION_)?(?:1[._])?(\d+)`),
		},
		{
			Files: []string{mavenManifest}, InModules: true, Ignore: notAlwaysInPom, Range: language.AtLeast,
			Pattern: regexp.MustCompile(`<(?:(?:maven\.compiler\.)?(?:release|source|target)|(?:java|jdk)\.version)>\s*(?:1\.)?(\d\d?)\s*<`),
		},
		{Files: []string{wrapperProperties}, Pattern: regexp.MustCompile(`(?m)^distributionUrl.*/gradle-(\d+\.\d+)`), Range: jdksOfGradle},
	},
	Releases:   []string{"21", "17", "25"},
	Installers: []language.Installer{language.FromCondaForge("openjdk", "lib/jvm")},
	Activate:   activateJDK,
	HostStep:   "- uses: actions/setup-java@v5\n  with:\n    distribution: temurin\n    java-version: \"%s\"",
}

// jdksOfGradle gives the JDKs that a version of Gradle can run on, as far as long-term releases go.
func jdksOfGradle(version string) string {
	switch {
	case semver.Compare("v"+version, "v8.5") < 0:
		return "<21"
	case semver.Compare("v"+version, "v9.1") < 0:
		return "<25"
	default:
		return "*"
	}
}

// activateJDK also lists the JDK for Maven's toolchains plugin, which knows no JDK but those in its own file.
func activateJDK(ctx context.Context, choice language.Choice) ([]string, error) {
	kit, err := findJDK(ctx)
	if err != nil {
		return nil, nil //nolint:nilerr // Starting the worker gives this error.
	}
	if choice.Home != "" {
		// A downloaded JDK knows none of the certificates that were added to the machine, such as a mirror's.
		if trusted, err := os.ReadFile("/etc/ssl/certs/java/cacerts"); err == nil {
			if err := os.WriteFile(filepath.Join(kit.home, "lib/security/cacerts"), trusted, 0o644); err != nil {
				return nil, err
			}
		}
	}
	inPom := slices.IndexFunc(choice.Pins, func(pin language.Pin) bool { return path.Base(pin.File) == mavenManifest })
	if inPom < 0 {
		return nil, nil
	}
	// The plugin matches on all that the project asks of the JDK, such as a vendor.
	_, asked, _ := strings.Cut(choice.Pins[inPom].Content, "<toolchains>")
	_, asked, _ = strings.Cut(asked, "<jdk>")
	asked, _, _ = strings.Cut(asked, "</jdk>")
	const list = "<toolchains><toolchain><type>jdk</type><provides>%s</provides><configuration><jdkHome>%s</jdkHome></configuration></toolchain></toolchains>"
	dir := filepath.Join(os.Getenv("HOME"), ".m2")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return nil, os.WriteFile(filepath.Join(dir, "toolchains.xml"), fmt.Appendf(nil, list, asked, html.EscapeString(kit.home)), 0o644)
}

// gradleDistribution names the archive that the wrapper would download, unless it has unpacked that already.
func gradleDistribution(projectDir string) map[string]string {
	properties, _ := os.ReadFile(filepath.Join(projectDir, wrapperProperties))
	found := distributionURL.FindSubmatch(properties)
	if found == nil {
		return nil
	}
	url := strings.ReplaceAll(string(found[1]), `\`, "")
	// The wrapper names the folder for the URL's MD5 sum, in base 36.
	sum, name := md5.Sum([]byte(url)), path.Base(url)
	archive := filepath.Join(os.Getenv("HOME"), ".gradle/wrapper/dists", strings.TrimSuffix(name, ".zip"), new(big.Int).SetBytes(sum[:]).Text(36), name)
	if exists(archive) || exists(archive+".ok") {
		return nil
	}
	return map[string]string{archive: url}
}
