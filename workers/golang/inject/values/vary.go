//go:build go1.21

package values

import (
	"bytes"
	"math"
	"math/rand"
	"slices"
	"strconv"
)

// maxLength is the longest string or list that is made to match a number in the code.
const maxLength = 260

// Varier makes small changes to arguments, in the same sequence on every run.
type Varier struct {
	random  *rand.Rand
	numbers []float64
	texts   [][]byte
}

// NewVarier returns one that draws on the scalars in some data, such as the constants near a site.
func NewVarier(lenders []Data) *Varier {
	v := &Varier{random: rand.New(rand.NewSource(1)), numbers: []float64{0, 1}, texts: [][]byte{nil, []byte("a"), []byte(" "), []byte("0"), []byte("-")}}
	for i := range lenders {
		for _, part := range lenders[i].places() {
			if part.Kind == Text && !slices.ContainsFunc(v.texts, func(known []byte) bool { return bytes.Equal(known, part.Scalar) }) {
				v.texts = append(v.texts, part.Scalar)
			} else if (part.Kind == Integer || part.Kind == Float) && !slices.Contains(v.numbers, part.number()) {
				v.numbers = append(v.numbers, part.number())
			}
		}
	}
	return v
}

// pick favours the start of a list, where the constants of the code are.
func pick[T any](v *Varier, list []T) T { return list[v.random.Intn(1+v.random.Intn(len(list)))] }

// Vary returns a copy of the data with one or two parts changed.
func (v *Varier) Vary(data Data) Data {
	data = data.clone()
	for changes := 1 + v.random.Intn(3)/2; changes > 0; changes-- {
		if places := data.places(); len(places) > 0 {
			v.change(places[v.random.Intn(len(places))], places[v.random.Intn(len(places))])
		}
	}
	return data
}

// change may make a part equal to another, since equal sides are what a comparison's wekufe needs.
func (v *Varier) change(d, other *Data) {
	near := pick(v, v.numbers) + float64(pick(v, []int{0, 1, -1}))
	length := int(min(max(near, 0), maxLength))
	switch choice := v.random.Intn(6); {
	case d.Kind == Boolean:
		d.Scalar = []byte(strconv.FormatBool(string(d.Scalar) != "true"))
	case choice == 0 && d.Kind == other.Kind && d.Kind != List && d != other:
		d.Scalar = other.Scalar
	case d.Kind == Integer, d.Kind == Float:
		size := float64(len(other.Parts) + len(other.Scalar))
		d.setNumber([]float64{near, near, near, size, -near, d.number() + float64(pick(v, []int{1, -1}))}[choice])
	case d.Kind == Text:
		d.Scalar = v.changeText(d.Scalar, length)
	case choice < 2 && len(d.Parts) > 0:
		at := v.random.Intn(len(d.Parts))
		d.Parts = slices.Delete(d.Parts, at, at+1)
	default:
		if choice < 4 {
			length = len(d.Parts) + 1
		}
		for len(d.Parts) < length {
			var next Data
			if len(d.Parts) > 0 {
				next = pick(v, d.Parts).clone()
			}
			d.Parts = append(d.Parts, next)
		}
		d.Parts = d.Parts[:length]
	}
}

func (v *Varier) changeText(text []byte, length int) []byte {
	word, at := pick(v, v.texts), v.random.Intn(len(text)+1)
	if v.random.Intn(4) == 0 {
		// A number in the code may be a character, or a number that the text spells.
		n := pick(v, v.numbers)
		if word = strconv.AppendFloat(nil, n, 'f', -1, 64); n >= ' ' && n <= '~' && v.random.Intn(3) > 0 {
			word = []byte{byte(n)}
		}
	}
	join := func(parts ...[]byte) []byte { return bytes.Join(parts, nil) }
	rest := text[min(at+1, len(text)):]
	return [][]byte{
		word, join(word, text), join(text, word), join(text[:at], word, text[at:]), join(text[:at], word, rest),
		join(text[:at], rest), text[:at], bytes.Repeat([]byte("a"), length),
	}[v.random.Intn(8)]
}

// Shrink returns the simplest data that it finds, by a bounded number of small steps, for which holds is still true.
func Shrink(data Data, holds func(Data) bool) Data {
	for tries, place := 500, 0; place < len(data.places()); place++ {
		for step := 0; tries > 0; step++ {
			simpler := data.clone()
			if !simpler.places()[place].simplify(step) {
				break
			}
			if tries--; simpler.size() < data.size() && holds(simpler) {
				data, step = simpler, -1
			}
		}
	}
	return data
}

// simplify takes one of the steps that there are for a part, and reports whether there is one of that number.
func (d *Data) simplify(step int) bool {
	switch {
	case (d.Kind == Integer || d.Kind == Float) && step < 3:
		d.setNumber([]float64{1, math.Trunc(d.number() / 2), math.Abs(d.number())}[step])
	case d.Kind == Text && step == 0:
		d.Scalar = d.Scalar[:len(d.Scalar)/2]
	case d.Kind == Text && step <= len(d.Scalar):
		d.Scalar = slices.Delete(slices.Clone(d.Scalar), step-1, step)
	case d.Kind == List && step < len(d.Parts):
		d.Parts = slices.Delete(d.Parts, step, step+1)
	default:
		return false
	}
	return true
}

func (d *Data) setNumber(n float64) {
	if d.Kind == Integer {
		n = math.Trunc(n)
	}
	if n == 0 {
		n = 0 // It may have had a sign.
	}
	d.Scalar = strconv.AppendFloat(nil, n, 'f', -1, 64)
}

func (d Data) size() int {
	size := 1 + len(d.Scalar)
	for _, part := range d.Parts {
		size += part.size()
	}
	return size
}

// places returns the parts that may be changed.
func (d *Data) places() (places []*Data) {
	if d.Fixed {
		return nil
	}
	if d.Kind >= Boolean && d.Kind <= List {
		places = append(places, d)
	}
	for i := range d.Parts {
		places = append(places, d.Parts[i].places()...)
	}
	return places
}

// clone shares the scalars, which are never changed in place.
func (d Data) clone() Data {
	d.Parts = slices.Clone(d.Parts)
	for i := range d.Parts {
		d.Parts[i] = d.Parts[i].clone()
	}
	return d
}
