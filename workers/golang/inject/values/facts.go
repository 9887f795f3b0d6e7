//go:build go1.21

package values

import (
	"fmt"
	"reflect"
	"strconv"
	"time"
)

// Fact is an expression about a value, with what it comes to, such as len(got.Items) and 2.
type Fact struct {
	Expr, Value string
	// Hidden says that a test could not write it.
	Hidden bool `json:",omitempty"`
}

type lister struct {
	from  string
	facts []Fact
	seen  map[[2]any]bool
}

// Facts lists what can be compared in a value that has a name, as a test in a package would see it. The shape
// of a part comes before its content, so the first difference between two lists is one that both have.
func Facts(name string, v reflect.Value, from string) []Fact {
	l := &lister{from: from, seen: map[[2]any]bool{}}
	l.list(name, v, false, 0)
	return l.facts
}

func (l *lister) list(expr string, v reflect.Value, hidden bool, depth int) {
	add := func(format string, value any) {
		l.facts = append(l.facts, Fact{fmt.Sprintf(format, expr), fmt.Sprint(value), hidden})
	}
	if len(l.facts) >= maxParts || depth > maxDepth {
		return
	}
	switch t := v.Type(); {
	case v.CanFloat() && v.Float() == 0: // The two zeros are equal.
		add("%s", 0)
	case v.CanFloat(), v.CanInt(), v.CanUint() && t.Kind() != reflect.Uintptr, t.Kind() == reflect.String, t.Kind() == reflect.Bool:
		text, finite := Scalar(v)
		hidden = hidden || !finite
		add("%s", text)
	case isBytes(t):
		add("string(%s)", strconv.Quote(string(v.Bytes())))
	case t == bufferType, t == builderType:
		add("%s.String()", strconv.Quote(fmt.Sprint(Copy(v).Addr().Interface())))
	case t == timeType:
		add("%s.UTC().String()", strconv.Quote(v.Interface().(time.Time).UTC().String()))
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array, t.Kind() == reflect.Map:
		// Nil and empty count as the same, since code seldom tells them apart.
		add("len(%s)", v.Len())
		l.listElements(expr, v, hidden, depth+1)
	case t.Kind() == reflect.Struct:
		for i := 0; i < t.NumField() && !machinery[t.PkgPath()]; i++ {
			l.list(expr+"."+t.Field(i).Name, field(v, i), hidden || !visible(t.Field(i), l.from), depth+1)
		}
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Interface, t.Kind() == reflect.Func:
		if add("%s == nil", v.IsNil()); t == errorType && !v.IsNil() {
			add("%s.Error()", strconv.Quote(message(v)))
		} else if !v.IsNil() {
			l.listTarget(expr, v, hidden, depth)
		}
	}
}

func (l *lister) listElements(expr string, v reflect.Value, hidden bool, depth int) {
	if v.Kind() != reflect.Map {
		for i := 0; i < min(v.Len(), maxParts); i++ {
			l.list(fmt.Sprintf("%s[%d]", expr, i), v.Index(i), hidden, depth)
		}
		return
	}
	for _, key := range sortedKeys(v) {
		printer := Printer{Package: l.from}
		// The value under a key that is NaN cannot be looked up.
		if text, value := printer.Source(key, false), v.MapIndex(key); value.IsValid() {
			l.list(expr+"["+text+"]", value, hidden || printer.Partial || printer.Imports != nil, depth)
		}
	}
}

func (l *lister) listTarget(expr string, v reflect.Value, hidden bool, depth int) {
	switch v.Kind() {
	case reflect.Interface:
		printer := Printer{Package: l.from}
		expr += ".(" + printer.Type(v.Elem().Type()) + ")"
		l.list(expr, v.Elem(), hidden || printer.Partial || printer.Imports != nil, depth+1)
	case reflect.Pointer:
		if v.Elem().Kind() != reflect.Struct {
			expr = "(*" + expr + ")"
		}
		if target := [2]any{v.Pointer(), v.Type()}; !l.seen[target] {
			l.seen[target] = true
			l.list(expr, v.Elem(), hidden, depth)
		}
	}
}
