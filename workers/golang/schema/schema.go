// Package schema rewrites source files so that one build holds every wekufe, each behind a run-time switch.
// A rewritten file keeps its line numbers.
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

// Form is the rewriting of one place for one site.
type Form struct {
	File  *project.File
	node  ast.Node
	weave func(d *draft, key int)
}

// Lines returns the lines that the form rewrites.
func (f Form) Lines() (first, last int) {
	return f.File.Position(f.File.Offset(f.node.Pos())).Line, f.File.Position(f.File.Offset(f.node.End())).Line
}

// Schema collects forms.
type Schema struct {
	info   *types.Info
	drafts map[*project.File]*draft
}

// New returns a schema that changes nothing.
func New(info *types.Info) *Schema { return &Schema{info: info, drafts: map[*project.File]*draft{}} }

// Add puts a form behind the switch of a key.
func (s *Schema) Add(form Form, key int) {
	d := s.drafts[form.File]
	if d == nil {
		d = &draft{file: form.File, imports: map[string]string{}, arms: map[ast.Stmt]map[ast.Stmt]int{}}
		s.drafts[form.File] = d
	}
	form.weave(d, key)
}

// Render returns the rewritten files by their paths. They import the probe package from the given path.
func (s *Schema) Render(probe string) map[string][]byte {
	files := map[string][]byte{}
	for file, d := range s.drafts {
		whole := *d
		whole.pieces = slices.Clone(d.pieces)
		whole.weaveSwitches()
		whole.addImports(probe)
		files[file.Path] = whole.render(version.Compare(s.info.FileVersions[file.Syntax], "go1.18") < 0)
	}
	return files
}

// draft is a file with what is to be put into it.
type draft struct {
	file    *project.File
	pieces  []piece
	imports map[string]string
	// arms holds the keys of the clauses of each switch, which is rewritten once for them all.
	arms map[ast.Stmt]map[ast.Stmt]int
}

// piece replaces the bytes from start to end. Pieces at one offset go in the order of their ranks.
type piece struct {
	start, end int
	text       string
	rank       [4]int
}

// What happens at one offset, first to last.
const (
	closing = iota
	inserting
	opening
	replacing
)

// layer orders the wrappings of one node, from the inside out.
type layer int

const (
	asValue layer = iota
	asOperand
	asStatement
)

func (d *draft) wrap(node ast.Node, l layer, before, after string) {
	start, end, n := d.file.Offset(node.Pos()), d.file.Offset(node.End()), len(d.pieces)
	d.pieces = append(d.pieces,
		piece{start, start, before, [4]int{opening, -end, -int(l), -n}},
		piece{end, end, after, [4]int{closing, -start, int(l), n}})
}

func (d *draft) insert(at token.Pos, text string) {
	offset := d.file.Offset(at)
	d.pieces = append(d.pieces, piece{offset, offset, text, [4]int{inserting, len(d.pieces)}})
}

func (d *draft) replace(start, end token.Pos, text string) {
	d.pieces = append(d.pieces, piece{d.file.Offset(start), d.file.Offset(end), text, [4]int{replacing}})
}

func (d *draft) addImports(probe string) {
	text := fmt.Sprintf("; import _k %q", probe)
	for _, name := range slices.Sorted(maps.Keys(d.imports)) {
		text += fmt.Sprintf("; import %s %q", name, d.imports[name])
	}
	d.insert(d.file.Syntax.Name.End(), text)
}

func (d *draft) render(needsGenerics bool) []byte {
	var out bytes.Buffer
	if needsGenerics && !d.raiseBuildLine() {
		out.WriteString("//go:build go1.21\n\n//line :1:1\n")
	}
	slices.SortFunc(d.pieces, func(a, b piece) int {
		return cmp.Or(cmp.Compare(a.start, b.start), slices.Compare(a.rank[:], b.rank[:]))
	})
	source := d.file.Source
	// A byte order mark may stand only at the very start.
	done := len(source) - len(bytes.TrimPrefix(source, []byte("\uFEFF")))
	for _, p := range d.pieces {
		out.Write(source[done:p.start])
		out.WriteString(p.text)
		if strings.Contains(p.text, "\n") || bytes.Contains(source[p.start:p.end], []byte("\n")) {
			at := d.file.Position(p.end)
			fmt.Fprintf(&out, "/*line :%d:%d*/", at.Line, max(at.Column, 1))
		}
		done = p.end
	}
	out.Write(source[done:])
	return out.Bytes()
}

// raiseBuildLine makes the file's own build line, if it has one, ask for a language version with generics.
// That changes the meaning of no older program.
func (d *draft) raiseBuildLine() bool {
	for _, group := range d.file.Syntax.Comments {
		for _, comment := range group.List {
			if comment.Pos() < d.file.Syntax.Package && constraint.IsGoBuild(comment.Text) {
				d.replace(comment.Pos(), comment.End(), "//go:build go1.21 && ("+strings.TrimPrefix(comment.Text, "//go:build")+")")
				return true
			}
		}
	}
	return false
}
