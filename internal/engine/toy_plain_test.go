package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kalku/action/internal/protocol"
)

// plainSubcommand is a toy project's own test command. In a test, "+a" is how it ends there with a patched in, and
// "plain" how it ends with none. A site that the manifest lists under "breaks" does not compile.
const plainSubcommand = "toy-plain"

type plainCommand struct {
	protocol.AskPlain
	Origin string
	Breaks []string
	Build  bool
}

func (w *toyWorker) plain(ask protocol.AskPlain) {
	self, _ := os.Executable()
	command := func(build bool) []string {
		encoded, _ := json.Marshal(plainCommand{ask, w.hello.Origin, strings.Split(w.traits.value("breaks"), ","), build})
		return []string{self, plainSubcommand, string(encoded)}
	}
	w.send(protocol.TypePlain, protocol.Plain{Build: command(true), Test: command(false)})
}

// patchedLabels are those that the checkout has and the copy lacks.
func patchedLabels(origin string) (labels []string) {
	for _, d := range declarationsUnder(".", ".toy") {
		for _, was := range declarationsIn(filepath.Join(origin, d.file)) {
			for _, one := range was.words {
				_, label, isSite := strings.Cut(one.text, ":")
				if isSite && was.name.text == d.name.text && !slices.ContainsFunc(d.words, func(now word) bool { return now.text == one.text }) {
					labels = append(labels, label)
				}
			}
		}
	}
	return labels
}

func runPlain(encoded string) (exit int) {
	var c plainCommand
	word{json: encoded}.layOver(&c)
	patched := patchedLabels(c.Origin)
	if c.Build {
		if slices.ContainsFunc(patched, func(label string) bool { return slices.Contains(c.Breaks, label) }) {
			appendTo("journal", fmt.Sprint("  plain ", patched, " does not compile"))
			return 1
		}
		return 0
	}
	if c.Offered != nil {
		c.Only = []string{c.Offered.Name}
	}
	appendTo("journal", fmt.Sprint("  plain ", patched, " only ", c.Only, " skip ", c.Skip))
	for _, d := range declarationsUnder(".", "_test.toy") {
		if slices.Contains(c.Skip, d.name.text) || (c.Only != nil && !slices.Contains(c.Only, d.name.text)) {
			continue
		}
		steps := []string{next("plain"+d.name.text, d.value("plain")).text}
		for _, label := range patched {
			steps = append(steps, next("+"+label+d.name.text, d.value("+"+label)).text)
		}
		if slices.Contains(steps, "crashed") {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		if slices.Contains(steps, "failed") {
			fmt.Println(d.name.text, "failed")
			return 1
		}
	}
	return 0
}
