package sites

import (
	"cmp"
	"errors"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/schema"
)

// constants follows a changed constant expression through the named constants
// that depend on it, to the places where running code uses a value.
type constants struct {
	project *project.Project
	info    *types.Info
	uses    map[*types.Const][]*ast.Ident
}

// use is a constant expression that is part of no larger one.
type use struct {
	file *project.File
	expr ast.Expr
}

// definition is a named constant with the value that iota has for it.
type definition struct {
	object *types.Const
	iota   int
}

// proposeConstant switches the value at every use that the change alters.
func proposeConstant(s *search, site *Site, c change) {
	if !s.wants(site) {
		return
	}
	v := &evaluation{constants: s.constants, change: c, values: map[*types.Const]constant.Value{}}
	uses, err := v.propagate(s.constants.useAt(s.file, c.node))
	noisy := 0
	for _, u := range uses {
		rewrite, rewriteErr := v.rewrite(u)
		if err = errors.Join(err, rewriteErr); rewrite.File != nil {
			site.Rewrites = append(site.Rewrites, rewrite)
		}
		if rule := s.noise.around(u.file, u.expr); rule != "" {
			if noisy++; noisy == len(uses) {
				site.Noise = cmp.Or(site.Noise, rule)
			}
		}
	}
	switch {
	case err == nil:
		// A change that alters no use is noise. A named constant with no use is not, since a test could check it.
		if len(site.Rewrites) == 0 && (len(uses) > 0 || len(v.values) == 0) {
			site.Noise = cmp.Or(site.Noise, noEffect)
		}
		s.add(site)
	case !errors.Is(err, errInvalid) && s.project.TypeChecks(s.file, Patch(s.file.Source, site.Site)):
		s.propose(site)
	}
}

func (c *constants) useAt(file *project.File, e ast.Expr) use {
	for {
		outer, ok := file.Parent(e).(ast.Expr)
		if !ok || c.info.Types[outer].Value == nil {
			return use{file, e}
		}
		e = outer
	}
}

// propagate gives each named constant its new value, and returns the uses outside constant declarations.
// A constant is computed again whenever one that it depends on changes, so the order does not matter.
func (v *evaluation) propagate(first use) (uses []use, err error) {
	seen := map[ast.Expr]bool{}
	for queue := []use{first}; len(queue) > 0; queue = queue[1:] {
		u := queue[0]
		definitions, defines := v.definedBy(u)
		if !defines && !seen[u.expr] {
			seen[u.expr] = true
			uses = append(uses, u)
		}
		for _, d := range definitions {
			value, err := v.define(d, u)
			if err != nil {
				return nil, err
			}
			if equal(value, cmp.Or(v.values[d.object], d.object.Val())) {
				continue
			}
			v.values[d.object] = value
			for _, name := range v.usesOf(d.object) {
				queue = append(queue, v.useAt(v.project.FileAt(name.Pos()), name))
			}
		}
	}
	return uses, nil
}

func (v *evaluation) define(d definition, u use) (constant.Value, error) {
	compute := func(v *evaluation) (constant.Value, error) {
		value, err := v.eval(u.expr, d.iota)
		if err != nil {
			return nil, err
		}
		return v.fit(value, d.object.Type())
	}
	// Assembly can read a constant too, and a package with gaps in its types may hide uses.
	pkg := u.file.Package
	if before, err := compute(v.unchanged()); err != nil || !equal(before, d.object.Val()) || len(pkg.SFiles) > 0 || pkg.HasTypeErrors {
		return nil, errNeedsBuild
	}
	return compute(v)
}

// unchanged returns an evaluation without the change. A changed value is trusted only where this one agrees with the type checker.
func (v *evaluation) unchanged() *evaluation { return &evaluation{constants: v.constants} }

// definedBy returns the constants that take their value from an expression, including later ones in the group that repeat it.
func (c *constants) definedBy(u use) (definitions []definition, defines bool) {
	spec, ok := u.file.Parent(u.expr).(*ast.ValueSpec)
	if !ok {
		return nil, false
	}
	group := u.file.Parent(spec).(*ast.GenDecl)
	if group.Tok != token.CONST {
		return nil, false
	}
	column := slices.Index(spec.Values, u.expr)
	for iota := slices.Index(group.Specs, ast.Spec(spec)); iota < len(group.Specs); iota++ {
		next := group.Specs[iota].(*ast.ValueSpec)
		if next != spec && len(next.Values) > 0 {
			break
		}
		if object, ok := c.info.Defs[next.Names[column]].(*types.Const); ok {
			definitions = append(definitions, definition{object, iota})
		}
	}
	return definitions, true
}

func (c *constants) usesOf(object *types.Const) []*ast.Ident {
	if c.uses == nil {
		c.uses = map[*types.Const][]*ast.Ident{}
		for name, used := range c.info.Uses {
			if used, ok := used.(*types.Const); ok {
				c.uses[used] = append(c.uses[used], name)
			}
		}
	}
	return c.uses[object]
}

// rewrite switches one use to its new value. It is empty where the value stays the same.
func (v *evaluation) rewrite(u use) (schema.Rewrite, error) {
	original := v.info.Types[u.expr]
	if before, err := v.unchanged().eval(u.expr, 0); err != nil || original.Value == nil || !equal(before, original.Value) {
		return schema.Rewrite{}, errNeedsBuild
	}
	value, err := v.eval(u.expr, 0)
	if err != nil || equal(value, original.Value) {
		return schema.Rewrite{}, err
	}
	if err := v.validate(u, value); err != nil {
		return schema.Rewrite{}, err
	}
	t := types.Default(original.Type)
	if t != original.Type {
		// An argument of a C function is left untyped, as is a constant too large for its default type.
		_, errOld := v.fit(original.Value, t)
		if value, err = v.fit(value, t); err != nil || errOld != nil || u.file.Cgo && is(t, types.IsNumeric) {
			return schema.Rewrite{}, errNeedsBuild
		}
	}
	written, ok := schema.Write(u.file, u.expr.Pos(), t)
	if !ok {
		return schema.Rewrite{}, errNeedsBuild
	}
	return schema.Pick(u.file, u.expr, written, source(value)), nil
}

func source(value constant.Value) string {
	switch value.Kind() {
	case constant.Float:
		number, _ := constant.Float64Val(value)
		return strconv.FormatFloat(number, 'g', -1, 64)
	case constant.Bool:
		// The names true and false can be redeclared.
		if constant.BoolVal(value) {
			return "0 == 0"
		}
		return "0 != 0"
	}
	return value.ExactString()
}
