// Package sites finds where each spell can be cast in Go source, and how the schema switches it on.
// It proposes nothing that the compiler would refuse.
package sites

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/schema"
)

// Spells are the spells that have sites in Go.
var Spells = []string{"arm", "compare", "connect", "negate", "literal", "call", "arithmetic", "return", "await", "supervise"}

// Site is a site with what the build needs to know of it.
type Site struct {
	protocol.Site
	Source *project.File
	// Rewrites put it into the schema. A constant that nothing uses has none.
	Rewrites []schema.Rewrite
	// SlowPath says that no rewrite acts exactly as the patch does, so the wekufe needs a build of its own.
	SlowPath bool
	// FuncBody is the body of the function around it, if there is one.
	FuncBody *ast.BlockStmt
}

// Finder finds the sites of a project.
type Finder struct {
	project   *project.Project
	info      *types.Info
	constants *constants
	noise     noiseRules
	purity    *purity
}

// NewFinder returns a finder for the files of a loaded project.
func NewFinder(p *project.Project) *Finder {
	return &Finder{
		project: p, info: p.Info, noise: noiseRules{p.Info},
		constants: &constants{project: p, info: p.Info}, purity: &purity{p, map[*types.Func]bool{}},
	}
}

// search is the walk over one file.
type search struct {
	*Finder
	file   *project.File
	spells []string
	found  []*Site
	names  *usage
	// countsLines says that the package, or its tests, may look at line numbers.
	countsLines bool
}

// Find returns the sites of some spells in a file.
func (f *Finder) Find(file *project.File, spells []string) []*Site {
	s := &search{Finder: f, file: file, spells: spells, names: newUsage(f.info, file)}
	s.countsLines = slices.ContainsFunc(file.Package.Files, f.project.CallsRuntimeCaller)
	// Where return has sites depends on those of the other spells, whether or not they are asked for.
	returns := slices.Contains(spells, "return")
	if returns {
		s.spells = Spells
	}
	ast.Inspect(file.Syntax, s.visit)
	if returns {
		emptyResults(s, s.found)
	}
	return slices.DeleteFunc(s.found, func(site *Site) bool { return !slices.Contains(spells, site.Spell) })
}

func (s *search) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.ImportSpec, *ast.ArrayType, *ast.StructType, *ast.FuncType, *ast.InterfaceType, *ast.TypeSpec:
		return false
	case *ast.FuncDecl:
		return n.Name.Name != "_"
	case *ast.CaseClause:
		dropCase(s, n)
	case *ast.CommClause:
		dropComm(s, n)
	case *ast.BinaryExpr:
		compare(s, n)
		connect(s, n)
		arithmetic(s, n)
	case *ast.AssignStmt:
		arithmeticAssignment(s, n)
	case *ast.IfStmt:
		negateIf(s, n)
	case *ast.UnaryExpr:
		dropNot(s, n)
	case *ast.BasicLit:
		literal(s, n)
	case *ast.Ident:
		boolean(s, n)
	case *ast.CallExpr:
		if s.isUnevaluated(n) {
			return false
		}
		changeCall(s, n)
		swapExtreme(s, n)
	}
	return true
}

// isUnevaluated reports calls such as unsafe.Sizeof(x) and len(array), which are constant whatever their argument does.
func (s *search) isUnevaluated(call *ast.CallExpr) bool {
	return s.isConstant(call) && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return !s.isConstant(arg) })
}

func (s *search) isConstant(e ast.Expr) bool { return s.info.Types[e].Value != nil }

// newSite describes the replacing of a node. It is not yet proposed.
func (s *search) newSite(spell string, node ast.Node, replacement string) *Site {
	site := &Site{Source: s.file, Site: protocol.Site{
		File: s.file.Path, Start: s.file.Offset(node.Pos()), End: s.file.Offset(node.End()),
		Replacement: replacement, Spell: spell, Noise: s.noise.around(s.file, node),
	}}
	for around := range s.file.Ancestors(node) {
		if start, end := header(around); start.IsValid() && site.Statement[1] == 0 {
			site.Statement = [2]int{s.file.Offset(start), s.file.Offset(end)}
		}
		switch n := around.(type) {
		case *ast.CallExpr:
			site.Calls = append(site.Calls, types.ExprString(n.Fun))
		case *ast.ValueSpec:
			site.Enclosing = n.Names[max(0, slices.IndexFunc(n.Values, func(v ast.Expr) bool { return holds(v, node) }))].Name
			site.Declaration = s.bytesOf(n)
		case *ast.GenDecl:
			if !n.Lparen.IsValid() {
				site.Declaration = s.bytesOf(n)
			}
		case *ast.FuncDecl:
			site.Enclosing, site.Declaration, site.FuncBody = funcName(n), s.bytesOf(n), n.Body
		}
	}
	return site
}

// propose adds a site. With no rewrite, it is one that needs a build of its own.
func (s *search) propose(site *Site, rewrites ...schema.Rewrite) {
	site.Rewrites, site.SlowPath = rewrites, len(rewrites) == 0
	s.add(site)
}

func (s *search) add(site *Site) {
	if slices.ContainsFunc(site.Rewrites, func(rewrite schema.Rewrite) bool { return rewrite.File.Embedded }) || s.file.Embedded {
		site.Rewrites, site.SlowPath, site.FuncBody = nil, true, nil
	}
	if s.countsLines {
		s.keepLines(site)
	}
	if s.wants(site) {
		s.found = append(s.found, site)
	}
}

func (s *search) wants(site *Site) bool { return slices.Contains(s.spells, site.Spell) }

func (s *search) bytesOf(node ast.Node) [2]int {
	return [2]int{s.file.Offset(node.Pos()), s.file.Offset(node.End())}
}

// keepLines pads a replacement to as many lines as it replaces, so that a test
// of line numbers does not kill it for having moved the code below.
func (s *search) keepLines(site *Site) {
	lost := bytes.Count(s.file.Source[site.Start:site.End], []byte("\n")) - strings.Count(site.Replacement, "\n")
	if lost <= 0 {
		return
	}
	if padding := strings.Repeat("\n", lost); site.Replacement == "" {
		site.Replacement = padding
	} else {
		site.Replacement = "(" + padding + site.Replacement + ")"
	}
	if last := len(site.Edits) - 1; last >= 0 {
		site.Edits[last].Text = site.Replacement
	}
}

// header is the extent of a simple statement or declaration, or of the part of a compound one before its body.
func header(node ast.Node) (start, end token.Pos) {
	switch n := node.(type) {
	case *ast.IfStmt:
		return n.Pos(), n.Body.Lbrace
	case *ast.ForStmt:
		return n.Pos(), n.Body.Lbrace
	case *ast.RangeStmt:
		return n.Pos(), n.Body.Lbrace
	case *ast.SwitchStmt:
		return n.Pos(), n.Body.Lbrace
	case *ast.TypeSwitchStmt:
		return n.Pos(), n.Body.Lbrace
	case *ast.CaseClause:
		return n.Pos(), n.Colon
	case *ast.CommClause:
		return n.Pos(), n.Colon
	case ast.Stmt, *ast.ValueSpec:
		return n.Pos(), n.End()
	}
	return token.NoPos, token.NoPos
}

func funcName(decl *ast.FuncDecl) string {
	receiver := ""
	if decl.Recv != nil && len(decl.Recv.List) > 0 {
		ast.Inspect(decl.Recv.List[0].Type, func(node ast.Node) bool {
			if name, ok := node.(*ast.Ident); ok {
				receiver = cmp.Or(receiver, name.Name+".")
			}
			return true
		})
	}
	return receiver + decl.Name.Name
}

func holds(outer, inner ast.Node) bool {
	return outer.Pos() <= inner.Pos() && inner.End() <= outer.End()
}

// Patch returns a file's text with a wekufe in it.
func Patch(source []byte, site protocol.Site) []byte {
	edits := slices.Clone(site.Edits)
	if len(edits) == 0 {
		edits = []protocol.Edit{{Start: site.Start, End: site.End, Text: site.Replacement}}
	}
	slices.SortFunc(edits, func(a, b protocol.Edit) int { return cmp.Or(b.Start-a.Start, b.End-a.End) })
	for _, edit := range edits {
		source = slices.Concat(source[:edit.Start], []byte(edit.Text), source[edit.End:])
	}
	return source
}
