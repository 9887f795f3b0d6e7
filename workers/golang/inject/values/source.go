//go:build go1.21

// Package values looks into the arguments and results of calls by reflection. It writes them as Go source,
// lists what can be compared in them, and turns plain ones into data that can be varied.
package values

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/token"
	"math"
	"reflect"
	"sort"
	"strconv"
	"strings"
	"time"
)

// maxDepth and maxParts bound the look into one value, which may be large or hold itself.
const (
	maxDepth = 8
	maxParts = 300
)

var (
	contextType   = reflect.TypeOf((*context.Context)(nil)).Elem()
	errorType     = reflect.TypeOf((*error)(nil)).Elem()
	textErrorType = reflect.TypeOf(errors.New(""))
	timeType      = reflect.TypeOf(time.Time{})
	bufferType    = reflect.TypeOf(bytes.Buffer{})
	builderType   = reflect.TypeOf(strings.Builder{})
)

// machinery holds the packages whose structs are handles, with content that differs from run to run.
var machinery = map[string]bool{
	"context": true, "database/sql": true, "log": true, "log/slog": true, "math/rand": true, "math/rand/v2": true, "net": true, "os": true,
	"reflect": true, "regexp": true, "runtime": true, "sync": true, "testing": true, "time": true,
}

// Printer writes values as source for a test in one package.
type Printer struct {
	// Package is that package's import path.
	Package string
	// Imports holds the paths of the packages that the source so far needs.
	Imports map[string]bool
	// Partial says that some value could only be named by its type.
	Partial bool
	parts   int
}

// Source writes a value for a place that has its type. With typed, the text has that type by itself.
func (p *Printer) Source(v reflect.Value, typed bool) string {
	p.parts = 0
	return p.source(v, typed, 0)
}

func (p *Printer) source(v reflect.Value, typed bool, depth int) string {
	t := v.Type()
	if p.parts++; p.parts > maxParts || depth > maxDepth {
		return p.byType(t)
	}
	if text, ok := Scalar(v); ok {
		if s := v.String(); t.Kind() == reflect.String && len(s) > 16 && strings.Count(s, s[:1]) == len(s) {
			text, typed = p.use("strings", "Repeat(%q, %d)", s[:1], len(s)), t.PkgPath() != ""
		}
		if typed && (t.PkgPath() != "" || t.Kind() != reflect.Int && t.Kind() != reflect.String && t.Kind() != reflect.Bool) {
			return p.Type(t) + "(" + text + ")"
		}
		return text
	}
	if isNil(v) {
		if typed && t.Kind() != reflect.Interface {
			return "(" + p.Type(t) + ")(nil)"
		}
		return "nil"
	}
	if text := p.wellKnown(v); text != "" {
		return text
	}
	switch t.Kind() {
	case reflect.Interface:
		return p.source(v.Elem(), true, depth)
	case reflect.Pointer:
		inner := p.source(v.Elem(), false, depth+1)
		if strings.HasPrefix(inner, "<") {
			return p.byType(t)
		} else if t.Elem().Kind() == reflect.Struct && strings.HasSuffix(inner, "}") {
			return "&" + inner
		}
		return "&[]" + p.Type(t.Elem()) + "{" + inner + "}[0]"
	case reflect.Slice, reflect.Array, reflect.Map, reflect.Struct:
		if elements, ok := p.elements(v, depth+1); ok {
			return p.Type(t) + "{" + strings.Join(elements, ", ") + "}"
		}
	}
	return p.byType(t)
}

// wellKnown writes the library types that are made by a call.
func (p *Printer) wellKnown(v reflect.Value) string {
	switch t := v.Type(); {
	case t == contextType && v.Interface() == context.Background():
		return p.use("context", "Background()")
	case t == textErrorType:
		return p.use("errors", "New(%q)", message(v))
	case t == errorType && v.Elem().Type() != textErrorType:
		p.Partial = true
		return fmt.Sprintf("<error %q>", message(v))
	case t == reflect.PointerTo(bufferType):
		return p.use("bytes", "NewBufferString(%q)", v.Interface())
	case isBytes(t):
		return fmt.Sprintf("%s(%q)", p.Type(t), v.Bytes())
	case t == timeType && !v.IsZero() && v.Interface().(time.Time).Location() == time.UTC:
		return p.use("time", "%s", strings.TrimPrefix(v.Interface().(time.Time).GoString(), "time."))
	}
	return ""
}

func (p *Printer) elements(v reflect.Value, depth int) (texts []string, ok bool) {
	switch t := v.Type(); t.Kind() {
	case reflect.Struct:
		for i := 0; i < t.NumField(); i++ {
			if part := field(v, i); !part.IsZero() {
				if !visible(t.Field(i), p.Package) {
					return nil, false
				}
				texts = append(texts, t.Field(i).Name+": "+p.source(part, false, depth))
			}
		}
	case reflect.Map:
		for _, key := range sortedKeys(v) {
			texts = append(texts, p.source(key, false, depth)+": "+p.source(v.MapIndex(key), false, depth))
		}
	default:
		for i := 0; i < min(v.Len(), maxParts); i++ {
			texts = append(texts, p.source(v.Index(i), false, depth))
		}
	}
	return texts, p.parts <= maxParts
}

func (p *Printer) byType(t reflect.Type) string {
	p.Partial = true
	return "<" + p.Type(t) + ">"
}

func (p *Printer) use(path, format string, args ...any) string {
	if p.Imports == nil {
		p.Imports = map[string]bool{}
	}
	p.Imports[path] = true
	return path[strings.LastIndex(path, "/")+1:] + "." + fmt.Sprintf(format, args...)
}

// Type writes a type.
func (p *Printer) Type(t reflect.Type) string {
	switch path := t.PkgPath(); {
	case t.Name() != "" && (path == "" || path == p.Package):
		p.Partial = p.Partial || strings.Contains(t.Name(), ".") // A type argument is spelled with its import path.
		return t.Name()
	case t.Name() != "":
		p.use(path, "")
		p.Partial = p.Partial || !token.IsExported(t.Name()) || strings.HasSuffix(path, "_test")
		return t.String()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + p.Type(t.Elem())
	case reflect.Slice:
		return "[]" + strings.Replace(p.Type(t.Elem()), "uint8", "byte", 1)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), p.Type(t.Elem()))
	case reflect.Map:
		return "map[" + p.Type(t.Key()) + "]" + p.Type(t.Elem())
	}
	return strings.ReplaceAll(t.String(), "interface {}", "interface{}")
}

// Scalar writes a boolean, a finite number or a string as an untyped constant.
func Scalar(v reflect.Value) (text string, ok bool) {
	switch {
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), true
	case v.Kind() == reflect.String:
		return strconv.Quote(v.String()), true
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), true
	case v.CanUint() && v.Kind() != reflect.Uintptr:
		return strconv.FormatUint(v.Uint(), 10), true
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits()), !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	}
	return "", false
}

func isNil(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map, reflect.Func, reflect.Chan:
		return v.IsNil()
	}
	return false
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem() == reflect.TypeOf(byte(0))
}

func visible(f reflect.StructField, from string) bool { return f.IsExported() || f.PkgPath == from }

// message goes through fmt, which survives an Error method that panics.
func message(err reflect.Value) string { return fmt.Sprint(err.Interface()) }

// field returns a struct's field in a form that can be read and set, exported or not.
func field(v reflect.Value, i int) reflect.Value {
	if !v.CanAddr() {
		v = Copy(v)
	}
	part := v.Field(i)
	return reflect.NewAt(part.Type(), part.Addr().UnsafePointer()).Elem()
}

// Copy returns a new variable that holds the value.
func Copy(v reflect.Value) reflect.Value {
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}

func sortedKeys(v reflect.Value) []reflect.Value {
	if v.Len() > maxParts {
		return nil
	}
	keys := v.MapKeys()
	sort.Slice(keys, func(i, j int) bool { return fmt.Sprint(keys[i]) < fmt.Sprint(keys[j]) })
	return keys
}
