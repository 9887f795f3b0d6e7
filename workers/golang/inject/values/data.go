//go:build go1.21

package values

import (
	"context"
	"errors"
	"reflect"
	"strconv"
	"time"
)

// Kind is what a piece of Data holds.
type Kind uint8

// The kinds. Zero is the zero value of any type, and a Record is a struct, an array, a pointer or an entry of a map.
const (
	Zero Kind = iota
	Boolean
	Integer
	Float
	Text
	List
	Record
	Time
	Context
	Error
)

// Data is a plain value apart from its type, so that it can go to another process.
type Data struct {
	Kind Kind `json:",omitempty"`
	// Scalar is a string's bytes, or any other scalar as text.
	Scalar []byte `json:",omitempty"`
	Parts  []Data `json:",omitempty"`
	// Dynamic names the type of a value in an interface.
	Dynamic string `json:",omitempty"`
	// Fixed marks a private field of an exported type. Only that type's own code knows which values it can have.
	Fixed bool `json:",omitempty"`
}

// dynamicTypes are those that Data can hold in an interface.
var dynamicTypes = map[string]reflect.Type{}

func init() {
	for _, example := range []any{false, 0, int64(0), uint(0), uint64(0), 0.0, "", []byte{}, []int{}, []string{}, []any{}, map[string]any{}, map[string]string{}} {
		dynamicTypes[reflect.TypeOf(example).String()] = reflect.TypeOf(example)
	}
}

// Encode returns the values as one Record, unless one is too large or is more than data, as a function or a file is.
func Encode(values []reflect.Value) (data Data, plain bool) {
	e := &encoder{plain: true}
	data.Kind = Record
	for _, v := range values {
		data.Parts = append(data.Parts, e.encode(v))
	}
	return data, e.plain
}

type encoder struct {
	parts int
	plain bool
}

func (e *encoder) encode(v reflect.Value) (data Data) {
	t := v.Type()
	if e.parts++; e.parts > maxParts {
		e.plain = false
	}
	scalar := func(kind Kind, text string) Data { return Data{Kind: kind, Scalar: []byte(text)} }
	switch text, isScalar := Scalar(v); {
	case !e.plain:
	case t.Kind() == reflect.String:
		return scalar(Text, v.String())
	case isBytes(t):
		return scalar(Text, string(v.Bytes()))
	case t.Kind() == reflect.Bool:
		return scalar(Boolean, text)
	case isScalar && v.CanFloat():
		return scalar(Float, text)
	case isScalar:
		return scalar(Integer, text)
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		data.Kind = map[reflect.Kind]Kind{reflect.Slice: List, reflect.Array: Record}[t.Kind()]
		for i := 0; i < v.Len() && e.plain; i++ {
			data.Parts = append(data.Parts, e.encode(v.Index(i)))
		}
	case isNil(v), v.IsZero() && machinery[t.PkgPath()]:
	case t == contextType && v.Interface() == context.Background():
		data.Kind = Context
	case t == errorType && v.Elem().Type() == textErrorType:
		return scalar(Error, message(v))
	case t == timeType && v.Interface().(time.Time).Location() == time.UTC:
		return scalar(Time, v.Interface().(time.Time).Format(time.RFC3339Nano))
	case t.Kind() == reflect.Map && v.Len() <= maxParts:
		data.Kind = List
		for _, key := range sortedKeys(v) {
			if e.plain = e.plain && v.MapIndex(key).IsValid(); e.plain {
				data.Parts = append(data.Parts, Data{Kind: Record, Parts: []Data{e.encode(key), e.encode(v.MapIndex(key))}})
			}
		}
	case t.Kind() == reflect.Pointer:
		return Data{Kind: Record, Parts: []Data{e.encode(v.Elem())}}
	case t.Kind() == reflect.Struct && !machinery[t.PkgPath()]:
		data.Kind = Record
		for i := 0; i < t.NumField(); i++ {
			part := e.encode(field(v, i))
			part.Fixed = !t.Field(i).IsExported() && t.Name() != "" && t.Name()[0] < 'a'
			data.Parts = append(data.Parts, part)
		}
	case t.Kind() == reflect.Interface && dynamicTypes[v.Elem().Type().String()] == v.Elem().Type():
		data = e.encode(v.Elem())
		data.Dynamic = v.Elem().Type().String()
	default:
		e.plain = false
	}
	return data
}

// Decode sets a variable that holds its zero value. A number that does not fit it wraps around.
func (d Data) Decode(v reflect.Value) {
	text := string(d.Scalar)
	switch t := v.Type(); {
	case d.Kind == Zero:
	case d.Dynamic != "" && t.Kind() == reflect.Interface:
		inner := reflect.New(dynamicTypes[d.Dynamic]).Elem()
		d.Decode(inner)
		v.Set(inner)
	case d.Kind == Context:
		v.Set(reflect.ValueOf(context.Background()))
	case d.Kind == Error:
		v.Set(reflect.ValueOf(errors.New(text)))
	case d.Kind == Time:
		at, _ := time.Parse(time.RFC3339Nano, text) // Encode wrote it.
		v.Set(reflect.ValueOf(at))
	case d.Kind == Boolean:
		v.SetBool(text == "true")
	case d.Kind == Text && t.Kind() == reflect.String:
		v.SetString(text)
	case d.Kind == Text:
		v.SetBytes([]byte(text))
	case d.Kind == Float:
		v.SetFloat(d.number())
	case d.Kind == Integer && v.CanInt():
		n, _ := strconv.ParseInt(text, 10, 64) // A number out of range gives the nearest.
		v.SetInt(n)
	case d.Kind == Integer:
		n, _ := strconv.ParseUint(text, 10, 64) // A negative number gives 0.
		v.SetUint(n)
	default:
		d.decodeParts(v)
	}
}

func (d Data) decodeParts(v reflect.Value) {
	t := v.Type()
	switch {
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
	case t.Kind() == reflect.Slice && len(d.Parts) > 0:
		v.Set(reflect.MakeSlice(t, len(d.Parts), len(d.Parts)))
	}
	for i, part := range d.Parts {
		switch t.Kind() {
		case reflect.Map:
			key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			if part.Kind == Record {
				part.Parts[0].Decode(key)
				part.Parts[1].Decode(value)
			}
			v.SetMapIndex(key, value)
		case reflect.Pointer:
			part.Decode(v.Elem())
		case reflect.Struct:
			part.Decode(field(v, i))
		default:
			part.Decode(v.Index(i))
		}
	}
}

func (d Data) number() float64 {
	n, _ := strconv.ParseFloat(string(d.Scalar), 64) // Only numbers are asked.
	return n
}
