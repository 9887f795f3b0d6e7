package schema

import (
	"fmt"
	"go/token"
	"go/types"
	"hash/crc32"
	"iter"
	"slices"
	"strings"

	"github.com/kalku/action/workers/golang/project"
)

// Type is the source text of a type, with the imports that it needs. The zero Type leaves the type to inference.
type Type struct {
	text    string
	imports map[string]string
}

// Write returns how t is written at a position, unless a name in it is out of reach or means something else there.
func Write(f *project.File, at token.Pos, t types.Type) (Type, bool) {
	if !(place{f, f.Types.Scope().Innermost(at), at}).canWrite(t) {
		return Type{}, false
	}
	written := Type{imports: map[string]string{}}
	written.text = types.TypeString(t, func(pkg *types.Package) string {
		if pkg == f.Types {
			return ""
		}
		name := fmt.Sprintf("_k%x", crc32.ChecksumIEEE([]byte(pkg.Path())))
		written.imports[name] = pkg.Path()
		return name
	})
	return written, true
}

type place struct {
	file  *project.File
	scope *types.Scope
	at    token.Pos
}

func (p place) canWrite(t types.Type) bool {
	switch t := t.(type) {
	case *types.Basic:
		return t.Kind() != types.Invalid && p.canName(types.Universe.Lookup(t.Name()))
	case *types.Named:
		return p.canName(t.Obj()) && all(t.TypeArgs().Types(), p.canWrite)
	case *types.Alias:
		return p.canName(t.Obj()) && all(t.TypeArgs().Types(), p.canWrite)
	case *types.TypeParam:
		return p.canName(t.Obj())
	case *types.Map:
		return p.canWrite(t.Key()) && p.canWrite(t.Elem())
	case interface{ Elem() types.Type }:
		return p.canWrite(t.Elem())
	case *types.Tuple:
		return all(t.Variables(), p.canDeclare)
	case *types.Signature:
		return p.canWrite(t.Params()) && p.canWrite(t.Results())
	case *types.Struct:
		return all(t.Fields(), func(v *types.Var) bool { return (v.Exported() || v.Pkg() == p.file.Types) && p.canDeclare(v) })
	case *types.Interface:
		return t.Empty()
	}
	return false
}

func (p place) canDeclare(v *types.Var) bool { return p.canWrite(v.Type()) }

func (p place) canName(name types.Object) bool {
	if name == nil || p.scope == nil {
		return false
	}
	if pkg := name.Pkg(); pkg != nil && pkg != p.file.Types {
		return name.Exported() && name.Parent() == pkg.Scope() && p.canImport(pkg.Path())
	}
	_, found := p.scope.LookupParent(name.Name(), p.at)
	return found == name
}

func (p place) canImport(path string) bool {
	parts := strings.Split(path, "/")
	for i, part := range slices.Backward(parts) {
		if part == "internal" {
			return strings.HasPrefix(p.file.Package.ImportPath+"/", strings.Join(parts[:i], "/")+"/")
		}
	}
	return true
}

func all[T any](values iter.Seq[T], holds func(T) bool) bool {
	for value := range values {
		if !holds(value) {
			return false
		}
	}
	return true
}
