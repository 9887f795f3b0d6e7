package witness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/workers/golang/inject/calls"
)

// maxShown is the longest value that is shown whole.
const maxShown = 80

// difference is one call with its two outcomes.
type difference struct {
	function          Function
	original, changed calls.Detail
	// fact is the first of the original's that does not hold with the wekufe, and other what holds in its place.
	fact, other calls.Fact
}

func differenceOf(function Function, original, changed calls.Detail) difference {
	d := difference{function: function, original: original, changed: changed}
	for _, fact := range original.Facts {
		other := calls.Fact{Result: fact.Result}
		other.Expr, other.Value = fact.Expr, "nothing"
		if i := slices.IndexFunc(changed.Facts, func(f calls.Fact) bool { return f.Expr == fact.Expr }); i >= 0 {
			other = changed.Facts[i]
		}
		if other.Value != fact.Value {
			d.fact, d.other = fact, other
			break
		}
	}
	return d
}

// call writes the call with these texts for its receiver and arguments.
func (d difference) call(args []string) string {
	name := d.function.Name
	if d.function.Method {
		receiver := args[0]
		if strings.HasPrefix(receiver, "&") {
			receiver = "(" + receiver + ")"
		}
		name, args = receiver+"."+name, args[1:]
	}
	if last := len(args) - 1; d.function.Variadic {
		elements, isLiteral := strings.CutPrefix(args[last], d.original.Args[len(d.original.Args)-1].Type+"{")
		switch args = slices.Clone(args); {
		case args[last] == "nil" || elements == "}":
			args = args[:last]
		case isLiteral:
			args[last] = strings.TrimSuffix(elements, "}")
		default:
			args[last] += "..."
		}
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func (d difference) shortCall() string { return d.call(shortened(d.original.Args)) }

func shortened(values []calls.Source) (texts []string) {
	for _, value := range values {
		if len(value.Text) > maxShown {
			value.Text = "<" + value.Type + ">"
		}
		texts = append(texts, value.Text)
	}
	return texts
}

// outcomes says what the call gives without the wekufe and with it.
func (d difference) outcomes() (original, changed string) {
	original, changed = gives(d.original), gives(d.changed)
	d.fact.Value, d.other.Value = cutAtDifference(d.fact.Value, d.other.Value)
	switch {
	case d.original.Panic != d.changed.Panic, d.fact.Result > 0 && original != changed:
		return original, changed
	case d.fact.Result > 0:
		where := func(fact calls.Fact) string {
			return fmt.Sprintf("<%s %s, where %s>", d.original.Results[d.fact.Result-1].Type, d.fact.Root, states(fact))
		}
		return where(d.fact), where(d.other)
	case d.fact.Expr != "":
		return changes(d.fact), changes(d.other)
	}
	same := 0
	for same < min(len(d.original.Callbacks), len(d.changed.Callbacks)) && d.original.Callbacks[same] == d.changed.Callbacks[same] {
		same++
	}
	return callsBack(d.original.Callbacks, same), callsBack(d.changed.Callbacks, same)
}

func gives(detail calls.Detail) string {
	if detail.Panic != "" {
		return "panics with " + cut(detail.Panic, 0)
	}
	text := strings.Join(shortened(detail.Results), ", ")
	if len(detail.Results) > 1 {
		return "(" + text + ")"
	}
	return cmp.Or(text, "<nothing>")
}

func states(fact calls.Fact) string {
	if subject, isCheck := strings.CutSuffix(fact.Expr, " == nil"); isCheck {
		return subject + map[bool]string{true: " is nil", false: " is not nil"}[fact.Value == "true"]
	}
	return fact.Expr + " is " + fact.Value
}

func changes(fact calls.Fact) string {
	subject, isCheck := strings.CutSuffix(fact.Expr, " == nil")
	switch {
	case fact.Unchanged:
		return "changes nothing in " + subject
	case isCheck:
		return "changes " + subject + map[bool]string{true: " to nil", false: " from nil"}[fact.Value == "true"]
	}
	return "changes " + subject + " to " + fact.Value
}

func callsBack(callbacks []string, same int) string {
	switch {
	case same < len(callbacks):
		return "calls " + cut(callbacks[same], 0)
	case same > 0:
		return "calls nothing after " + cut(callbacks[same-1], 0)
	}
	return "calls nothing"
}

// cutAtDifference keeps, of two long texts, the part where they first differ.
func cutAtDifference(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if max(len(a), len(b)) <= maxShown {
		return a, b
	}
	from := max(0, same-maxShown/2)
	return cut(a, from), cut(b, from)
}

func cut(text string, from int) string {
	if len(text) > from+maxShown {
		text = text[:from+maxShown] + "…"
	}
	if from > 0 {
		text = "…" + text[from:]
	}
	return strings.ToValidUTF8(text, "")
}
