package project

import (
	"bytes"
	"context"
	"fmt"
	"go/build"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Target is the platform and the tags that the go command builds for.
type Target struct {
	context build.Context
}

const targetFormat = `{{with context}}{{.GOOS}}|{{.GOARCH}}|{{.CgoEnabled}}|` +
	`{{join .BuildTags " "}}|{{join .ToolTags " "}}|{{join .ReleaseTags " "}}{{end}}`

// TargetOf asks the go command what it builds a project for, with the user's flags.
func TargetOf(ctx context.Context, p *Project) (Target, error) {
	workspace := &Workspace{Env: []string{"GOWORK=off"}}
	if len(p.workspaces) > 0 {
		workspace = p.workspaces[0]
	}
	output, err := p.Tool.Run(ctx, workspace, "list", "-f", targetFormat, "unsafe")
	if err != nil {
		return Target{}, err
	}
	return parseTarget(string(output))
}

func parseTarget(text string) (Target, error) {
	fields := strings.Split(text, "|")
	if len(fields) != 6 {
		return Target{}, fmt.Errorf("go list described its platform as %q", text)
	}
	return Target{build.Context{
		Compiler: "gc", GOOS: fields[0], GOARCH: fields[1], CgoEnabled: fields[2] == "true",
		BuildTags: strings.Fields(fields[3]), ToolTags: strings.Fields(fields[4]), ReleaseTags: strings.Fields(fields[5]),
	}}, nil
}

// WhyNotBuilt says what keeps a file out of the build, and which setting would bring it in, if one would.
func (t Target) WhyNotBuilt(name string, source []byte) (detail, fix string) {
	base := path.Base(name)
	condition, importsC := readHeader(source)
	withCgo := t.context
	withCgo.CgoEnabled = true
	switch built := matches(t.context, base, source); {
	case strings.HasPrefix(base, "_") || strings.HasPrefix(base, "."):
		return "the go command ignores a file whose name starts with " + base[:1], ""
	case !matches(t.context, base, []byte("package p")):
		return fmt.Sprintf("its name is for another platform than %s/%s", t.context.GOOS, t.context.GOARCH), ""
	case !t.context.CgoEnabled && (importsC || !built) && matches(withCgo, base, source):
		return "it needs cgo", "install a C compiler and set CGO_ENABLED=1"
	case !built && condition != nil:
		return "//go:build " + condition.String(), t.tagsFor(condition, base, source)
	}
	return "go test ./... does not build this folder", ""
}

// maxTags bounds the search through all combinations of a condition's tags.
const maxTags = 10

// tagsFor words the smallest change of settings under which a file is built.
func (t Target) tagsFor(condition constraint.Expr, name string, source []byte) string {
	var tags []string
	// Eval visits every tag, whatever the answers.
	condition.Eval(func(tag string) bool {
		if isSettable(tag) && !slices.Contains(tags, tag) && len(tags) < maxTags {
			tags = append(tags, tag)
		}
		return false
	})
	var best []string
	for combination := 1; combination < 1<<len(tags); combination++ {
		changed := t.context
		changed.BuildTags, changed.ToolTags = slices.Clone(changed.BuildTags), slices.Clone(changed.ToolTags)
		var steps []string
		for i, tag := range tags {
			if combination>>i&1 == 1 {
				steps = append(steps, toggle(&changed, tag))
			}
		}
		if matches(changed, name, source) && (best == nil || len(steps) < len(best)) {
			best = steps
		}
	}
	if best == nil {
		return ""
	}
	return strings.Join(best, " and ") + " in .kalku.toml"
}

// toggle turns a tag on or off, and returns how the user would do the same.
func toggle(target *build.Context, tag string) string {
	value, setting := strconv.Quote(tag), "go.tags"
	if tag == "race" || tag == "msan" || tag == "asan" {
		value, setting = strconv.Quote("-"+tag), "go.build_flags"
	}
	for _, tags := range []*[]string{&target.BuildTags, &target.ToolTags} {
		if i := slices.Index(*tags, tag); i >= 0 {
			*tags = slices.Delete(*tags, i, i+1)
			return "remove " + value + " from " + setting
		}
	}
	target.BuildTags = append(target.BuildTags, tag)
	return "add " + value + " to " + setting
}

// reservedTag matches the tags that the toolchain sets, and "ignore", which by convention nobody does.
var reservedTag = regexp.MustCompile(`^(ignore|unix|cgo|gc|gccgo)$|\.`)

func isSettable(tag string) bool {
	// Only the name of a platform keeps a file out when it ends the file's name.
	isPlatform := !strings.Contains(tag, "_") && !matches(build.Context{}, "x_"+tag+".go", []byte("package p"))
	return !isPlatform && !reservedTag.MatchString(tag)
}

func matches(target build.Context, name string, source []byte) bool {
	target.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(source)), nil }
	match, err := target.MatchFile("", name)
	return match && err == nil
}

// readHeader returns a file's build constraint, from its //go:build line or else its +build lines.
func readHeader(source []byte) (condition constraint.Expr, importsC bool) {
	// What the parser could read of a malformed file is enough.
	syntax, _ := parser.ParseFile(token.NewFileSet(), "", source, parser.ImportsOnly|parser.ParseComments)
	for _, spec := range syntax.Imports {
		importsC = importsC || spec.Path.Value == `"C"`
	}
	for _, group := range syntax.Comments {
		for _, comment := range group.List {
			switch line, err := constraint.Parse(comment.Text); {
			case err != nil || comment.Pos() > syntax.Package:
			case constraint.IsGoBuild(comment.Text):
				return line, importsC
			case condition == nil:
				condition = line
			default:
				condition = &constraint.AndExpr{X: condition, Y: line}
			}
		}
	}
	return condition, importsC
}
