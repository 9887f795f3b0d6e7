package java

import (
	"context"
	"strings"

	"github.com/kalku/action/internal/language"
)

// doctor leaves dependencies to the build tool, which fetches them and names what it cannot.
func doctor(ctx context.Context, launch language.Launch) []language.Check {
	kit, kitErr := findJDK(ctx)
	tool, toolErr := findBuildTool(launch)
	return []language.Check{
		check("JDK", kit.version+" ("+kit.home+")", kitErr),
		check("build tool", tool.name+" ("+strings.Join(tool.command, " ")+")", toolErr),
	}
}

func check(name, found string, missing error) language.Check {
	if missing != nil {
		return language.Check{Name: name, Fix: missing.Error()}
	}
	return language.Check{Name: name, Found: found}
}
