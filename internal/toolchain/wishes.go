package toolchain

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/reni"
)

// wishes are what projects say of one runtime's version.
type wishes struct {
	pins   []language.Pin
	ranges []versionRange
	// unread describes what was found and not understood.
	unread []string
}

// versionRange is the versions that a file allows.
type versionRange struct {
	*semver.Constraints
	file, text string
}

var (
	number = regexp.MustCompile(`\d+(\.\d+){0,2}`)
	// pinName keeps a pin fit to be a folder's name and an installer's argument.
	pinName = regexp.MustCompile(`^\w[\w.+@-]{0,60}$`)
)

func readWishes(root string, projects []*discover.Project, runtime language.Runtime) (w wishes) {
	for _, project := range projects {
		for _, rule := range runtime.Rules {
			for _, file := range filesOf(root, project, rule) {
				content, _ := reni.ReadInside(root, file)
				w.add(rule, file, strings.TrimPrefix(string(content), "\ufeff"))
			}
		}
	}
	return w
}

func filesOf(root string, project *discover.Project, rule language.VersionRule) (files []string) {
	for dir := project.Dir; ; dir = path.Dir(dir) {
		for _, name := range rule.Files {
			if _, err := reni.ReadInside(root, path.Join(dir, name)); err == nil {
				files = append(files, path.Join(dir, name))
			}
		}
		if len(files) > 0 || dir == "." {
			break
		}
	}
	for _, manifest := range project.Manifests {
		if rule.InModules && slices.Contains(rule.Files, path.Base(manifest)) && !slices.Contains(files, manifest) {
			files = append(files, manifest)
		}
	}
	return files
}

func (w *wishes) add(rule language.VersionRule, file, content string) {
	if rule.Ignore != nil {
		content = rule.Ignore.ReplaceAllString(content, "")
	}
	for _, match := range rule.Pattern.FindAllStringSubmatch(content, -1) {
		text := strings.TrimSpace(match[1])
		if rule.Pin != nil {
			text = rule.Pin(text)
		}
		switch {
		case text == "":
		case rule.Range != nil && w.addRange(file, rule.Range(text)):
		case rule.Range != nil || !pinName.MatchString(text):
			w.unread = append(w.unread, fmt.Sprintf("%.60q in %s", text, file))
		case !slices.ContainsFunc(w.pins, func(pin language.Pin) bool { return pin.Version == text }):
			w.pins = append(w.pins, language.Pin{Version: text, File: file, Content: content})
		}
	}
}

func (w *wishes) addRange(file, text string) (understood bool) {
	allowed, err := semver.NewConstraint(text)
	if err == nil {
		w.ranges = append(w.ranges, versionRange{allowed, file, text})
	}
	return err == nil
}

// ruleOut returns the first range that excludes a version, or nil. A version with fewer than three numbers
// stands for the newest of its series, and a name for one that is allowed.
func (w *wishes) ruleOut(version string) *versionRange {
	if i := slices.IndexFunc(w.ranges, func(r versionRange) bool { return isNumber(version) && !r.Check(newestOf(version)) }); i >= 0 {
		return &w.ranges[i]
	}
	return nil
}

// named lists the versions that the ranges mention.
func (w *wishes) named() (versions []string) {
	for _, r := range w.ranges {
		for _, version := range number.FindAllString(r.text, -1) {
			versions = append(versions, strings.TrimSuffix(strings.TrimSuffix(version, ".0"), ".0"), version)
		}
	}
	return versions
}

func isNumber(version string) bool { return version != "" && number.FindString(version) == version }

func newestOf(series string) *semver.Version {
	parts := [3]uint64{999, 999, 999}
	_, _ = fmt.Sscanf(series, "%d.%d.%d", &parts[0], &parts[1], &parts[2])
	return semver.New(parts[0], parts[1], parts[2], "", "")
}

// inSeries reports whether a whole version starts with the numbers of a pin.
func inSeries(version, pin string) bool { return strings.HasPrefix(version+".", pin+".") }

func tooOld(version string, runtime language.Runtime) bool {
	return isNumber(version) && runtime.Oldest != "" && newestOf(version).LessThan(semver.MustParse(runtime.Oldest))
}
