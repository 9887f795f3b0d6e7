package python

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// pyproject is the part of pyproject.toml that names dependencies.
type pyproject struct {
	BuildSystem map[string]any `toml:"build-system"`
	Project     struct {
		Dependencies []string            `toml:"dependencies"`
		Extras       map[string][]string `toml:"optional-dependencies"`
	} `toml:"project"`
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		UV struct {
			Package *bool    `toml:"package"`
			Dev     []string `toml:"dev-dependencies"`
		} `toml:"uv"`
		Poetry struct {
			PackageMode  *bool          `toml:"package-mode"`
			Dependencies map[string]any `toml:"dependencies"`
			Dev          map[string]any `toml:"dev-dependencies"`
			Groups       map[string]struct {
				Dependencies map[string]any `toml:"dependencies"`
			} `toml:"group"`
		} `toml:"poetry"`
	} `toml:"tool"`
}

type pipfile struct {
	Packages    map[string]any `toml:"packages"`
	DevPackages map[string]any `toml:"dev-packages"`
}

// lockFile is uv.lock or poetry.lock.
type lockFile struct {
	Packages []struct {
		Name    string         `toml:"name"`
		Version string         `toml:"version"`
		Source  map[string]any `toml:"source"`
	} `toml:"package"`
}

// readTOML leaves into as it is when the project has no such file.
func readTOML(project fs.FS, name string, into any) error {
	content, err := fs.ReadFile(project, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = toml.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), into)
	if problem, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := problem.Position()
		name += ":" + strconv.Itoa(line)
	}
	if err != nil {
		return fmt.Errorf("%s: %w; mend the file", name, err)
	}
	return nil
}

func (p *pyproject) isPackage() bool {
	if said := cmp.Or(p.Tool.UV.Package, p.Tool.Poetry.PackageMode); said != nil {
		return *said
	}
	return p.BuildSystem != nil
}

func (p *pyproject) extras(names []string) (requirements []string) {
	for _, name := range names {
		requirements = append(requirements, p.Project.Extras[name]...)
	}
	return requirements
}

func (p *pyproject) groups(names []string) (requirements []string) {
	seen := map[string]bool{}
	for _, name := range names {
		requirements = slices.Concat(requirements, p.group(name, seen), fromTable(p.Tool.Poetry.Groups[name].Dependencies))
	}
	if slices.Contains(names, "dev") {
		requirements = slices.Concat(requirements, p.Tool.UV.Dev, fromTable(p.Tool.Poetry.Dev))
	}
	return requirements
}

func (p *pyproject) group(name string, seen map[string]bool) (requirements []string) {
	if seen[name] {
		return nil
	}
	seen[name] = true
	for _, entry := range p.Groups[name] {
		switch entry := entry.(type) {
		case string:
			requirements = append(requirements, entry)
		case map[string]any:
			requirements = append(requirements, p.group(text(entry, "include-group"), seen)...)
		}
	}
	return requirements
}

// members are the other packages of a uv workspace, which no registry has.
func (l *lockFile) members() (requirements []string) {
	for _, locked := range l.Packages {
		if folder := cmp.Or(text(locked.Source, "editable"), text(locked.Source, "directory")); folder != "" && folder != "." {
			requirements = append(requirements, "--editable=./"+folder)
		}
	}
	return requirements
}

// pins leaves out a package locked at several versions, between which only markers decide.
func (l *lockFile) pins() (pins []string) {
	versions := map[string]int{}
	for _, locked := range l.Packages {
		versions[locked.Name]++
	}
	for _, locked := range l.Packages {
		switch address := text(locked.Source, "git"); {
		case versions[locked.Name] > 1:
		case address != "":
			address, commit, _ := strings.Cut(address, "#")
			address, _, _ = strings.Cut(address, "?")
			pins = append(pins, locked.Name+" @ git+"+address+"@"+commit)
		case locked.Source == nil || text(locked.Source, "registry") != "":
			pins = append(pins, locked.Name+"=="+locked.Version)
		}
	}
	return pins
}

// requirement words one entry of a table of dependencies as pip takes it.
func requirement(name string, details map[string]any) string {
	if extras, _ := details["extras"].([]any); len(extras) > 0 {
		name += strings.ReplaceAll(fmt.Sprint(extras), " ", ",")
	}
	if folder := text(details, "path"); folder != "" {
		return "./" + folder
	}
	if address := text(details, "git"); address != "" {
		revision := cmp.Or(text(details, "rev"), text(details, "tag"), text(details, "branch"), text(details, "ref"), "HEAD")
		return name + " @ git+" + address + "@" + revision
	}
	if markers := text(details, "markers"); markers != "" {
		return name + specifier(text(details, "version")) + "; " + markers
	}
	return name + specifier(text(details, "version"))
}

var shorthand = regexp.MustCompile(`^([~^])\s*(\d+(?:\.\d+)*)\w*$`)

// specifier translates Poetry's version constraints. pip has no "or", so alternatives are left open.
func specifier(constraint string) string {
	short := shorthand.FindStringSubmatch(constraint)
	switch {
	case constraint == "" || constraint == "*" || strings.Contains(constraint, "|"):
		return ""
	case short != nil:
		parts := strings.Split(short[2], ".")
		fixed := min(2, len(parts))
		if short[1] == "^" {
			fixed = cmp.Or(slices.IndexFunc(parts, func(part string) bool { return part != "0" })+1, len(parts))
		}
		return ">=" + strings.TrimSpace(constraint[1:]) + ",==" + strings.Join(parts[:fixed], ".") + ".*"
	case constraint[0] >= '0' && constraint[0] <= '9':
		return "==" + constraint
	}
	return constraint
}

func text(table map[string]any, key string) string {
	value, _ := table[key].(string)
	return value
}
