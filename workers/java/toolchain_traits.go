package java

import (
	"fmt"

	"github.com/kalku/action/internal/language"
)

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"JAVA_HOME*", "M2_HOME", "MAVEN_HOME", "GRADLE_HOME"},
	CacheVariables:   []string{"GRADLE_USER_HOME"},
	Caches:           []string{"$HOME/.m2", "$HOME/.gradle"},
	SystemPaths:      []string{"/etc/java*", "/etc/maven"},
	SandboxPaths:     []string{"JAVA_HOME"},
	ProxyEnv:         proxyEnv,
	Registries:       []string{"repo.maven.apache.org"},
	OfflineEnv:       []string{"MAVEN_ARGS=--offline"},
}

func proxyEnv(host string, port int) []string {
	options := fmt.Sprintf("-Dhttp.nonProxyHosts=localhost -Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]d "+
		"-Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]d", host, port)
	return []string{"MAVEN_OPTS=" + options + " -Daether.connector.http.useSystemProperties=true", "GRADLE_OPTS=" + options}
}
