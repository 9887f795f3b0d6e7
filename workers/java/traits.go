package java

import "github.com/kalku/action/internal/language"

var sourceTraits = language.Source{
	Lexer: &language.Lexer{
		Starts: `/"'`, Comment: language.SlashComment,
		Literals: []string{language.TripleQuoted, language.DoubleQuoted, language.SingleQuoted},
	},
	Generated:          language.GeneratedMark,
	SkipBesideManifest: []string{"testdata", "vendor"},
}

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"JAVA_HOME*", "M2_HOME", "MAVEN_HOME", "GRADLE_HOME"},
	CacheVariables:   []string{"GRADLE_USER_HOME"},
	Caches:           []string{"$HOME/.m2", "$HOME/.gradle"},
	SystemPaths:      []string{"/etc/java*", "/etc/maven"},
	Registries:       []string{"repo.maven.apache.org"},
	OfflineEnv:       []string{"MAVEN_ARGS=--offline"},
}
