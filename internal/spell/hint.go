package spell

import (
	"fmt"
	"slices"
	"strings"
)

// Hint says which test is missing when a wekufe survives. It claims only what the site shows.
func Hint(name, original, replacement string) string {
	swapped := fmt.Sprintf("The suite passes with %s for %s", code(replacement), code(original))
	switch name {
	case "arm":
		return "The suite passes without this clause; test an input that takes it and assert the result only it gives."
	case "compare":
		if slices.Contains([]string{"<", "<=", ">", ">="}, original) {
			return swapped + "; test the case where both sides are equal."
		}
		return swapped + "; assert on a case where it holds and one where it does not."
	case "connect":
		return fmt.Sprintf("The suite passes with %s; test each side being true by itself.", code(replacement))
	case "negate":
		return "The suite passes with the branches swapped; assert something that only one of them does."
	case "literal":
		return swapped + "; no test checks this value."
	case "call":
		return "The suite passes without this call; assert its result or its effect."
	case "arithmetic":
		return swapped + "; assert the exact result, with numbers for which the two differ."
	case "return":
		return swapped + "; assert what this returns."
	case "await":
		return "The suite passes with this wait changed; test what happens when the other side is slow."
	case "supervise":
		return "The suite passes with this recovery changed; make the work fail and assert what follows."
	default:
		return swapped + "."
	}
}

// Advice returns the second half of a hint as a sentence. A hint that has none stays whole.
func Advice(hint string) string {
	advice := hint[strings.LastIndex(hint, "; ")+1:]
	if advice == hint || len(advice) < 2 || strings.Contains(advice, "`") {
		return hint
	}
	return strings.ToUpper(advice[1:2]) + advice[2:]
}

// code quotes source text as a Markdown code span on one short line, whatever the text holds.
func code(text string) string {
	const maxLength = 60
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) == 0 {
		return "nothing"
	}
	if len(runes) > maxLength {
		runes = append(runes[:maxLength-1], '…')
	}
	text = string(runes)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
