// Package schema builds mutant schemata: it rewrites source files so that one build holds every wekufe,
// each behind a run-time switch. A rewritten file keeps its line numbers, and calls package probe as _k.
package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/token"
	"go/types"
	"go/version"
	"maps"
	"slices"
	"strings"

	"github.com/kalku/action/workers/golang/project"
)

// Rewrite changes one place in a file, to switch a wekufe or to observe the code.
type Rewrite struct {
	File  *project.File
	node  ast.Node
	apply func(out *fileEdits, key int)
}

// Lines returns the lines that it changes.
func (f Rewrite) Lines() (first, last int) {
	return f.File.Position(f.File.Offset(f.node.Pos())).Line, f.File.Position(f.File.Offset(f.node.End())).Line
}

// Schema collects rewrites.
type Schema struct {
	info  *types.Info
	edits map[*project.File]*fileEdits
}

// New returns a schema that changes nothing.
func New(info *types.Info) *Schema { return &Schema{info: info, edits: map[*project.File]*fileEdits{}} }

// Add puts a rewrite behind the switch of a key.
func (s *Schema) Add(rewrite Rewrite, key int) {
	out := s.edits[rewrite.File]
	if out == nil {
		out = &fileEdits{file: rewrite.File, info: s.info, imports: map[string]string{}, arms: map[ast.Stmt]map[ast.Stmt]int{}}
		s.edits[rewrite.File] = out
	}
	rewrite.apply(out, key)
}

// Render returns the rewritten files by their paths. They import the probe package from the given path.
func (s *Schema) Render(probe string) map[string][]byte {
	files := map[string][]byte{}
	for file, out := range s.edits {
		whole := *out
		whole.edits = slices.Clone(out.edits)
		whole.rewriteSwitches()
		whole.addImports(probe)
		files[file.Path] = whole.render(version.Compare(s.info.FileVersions[file.Syntax], "go1.18") < 0)
	}
	return files
}

// fileEdits collects the edits to one file.
type fileEdits struct {
	info    *types.Info
	file    *project.File
	edits   []edit
	imports map[string]string
	// arms holds the keys of the clauses of each switch, which is rewritten once for them all.
	arms map[ast.Stmt]map[ast.Stmt]int
}

// edit replaces the bytes from start to end. Edits at one offset go in the order of their ranks.
type edit struct {
	start, end int
	text       string
	rank       [4]int
}

// The kinds of edit, in the order they are made at one offset.
const (
	closing = iota
	inserting
	opening
	replacing
)

// layer orders the edits that wrap the same node, innermost first.
type layer int

const (
	asValue layer = iota
	asOperand
	asStatement
)

func (out *fileEdits) wrap(node ast.Node, l layer, before, after string) {
	start, end, n := out.file.Offset(node.Pos()), out.file.Offset(node.End()), len(out.edits)
	out.edits = append(out.edits,
		edit{start, start, before, [4]int{opening, -end, -int(l), -n}},
		edit{end, end, after, [4]int{closing, -start, int(l), n}})
}

func (out *fileEdits) insert(at token.Pos, text string) {
	offset := out.file.Offset(at)
	out.edits = append(out.edits, edit{offset, offset, text, [4]int{inserting, len(out.edits)}})
}

func (out *fileEdits) replace(start, end token.Pos, text string) {
	out.edits = append(out.edits, edit{out.file.Offset(start), out.file.Offset(end), text, [4]int{replacing}})
}

func (out *fileEdits) addImports(probe string) {
	text := fmt.Sprintf("; import _k %q", probe)
	for _, name := range slices.Sorted(maps.Keys(out.imports)) {
		text += fmt.Sprintf("; import %s %q", name, out.imports[name])
	}
	out.insert(out.file.Syntax.Name.End(), text)
}

func (out *fileEdits) render(needsGenerics bool) []byte {
	var text bytes.Buffer
	if needsGenerics && !out.raiseBuildLine() {
		text.WriteString("//go:build go1.21\n\n//line :1:1\n")
	}
	slices.SortFunc(out.edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), slices.Compare(a.rank[:], b.rank[:]))
	})
	source := out.file.Source
	// A byte order mark may stand only at the very start.
	done := len(source) - len(bytes.TrimPrefix(source, []byte("\uFEFF")))
	for _, p := range out.edits {
		text.Write(source[done:p.start])
		text.WriteString(p.text)
		if strings.Contains(p.text, "\n") || bytes.Contains(source[p.start:p.end], []byte("\n")) {
			at := out.file.Position(p.end)
			fmt.Fprintf(&text, "/*line :%d:%d*/", at.Line, max(at.Column, 1))
		}
		done = p.end
	}
	text.Write(source[done:])
	return text.Bytes()
}

// raiseBuildLine makes the file's own build line, if it has one, ask for a language version with generics.
// That changes the meaning of no older program.
func (out *fileEdits) raiseBuildLine() bool {
	for _, group := range out.file.Syntax.Comments {
		for _, comment := range group.List {
			if comment.Pos() < out.file.Syntax.Package && constraint.IsGoBuild(comment.Text) {
				out.replace(comment.Pos(), comment.End(), "//go:build go1.21 && ("+strings.TrimPrefix(comment.Text, "//go:build")+")")
				return true
			}
		}
	}
	return false
}
