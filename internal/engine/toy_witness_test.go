package engine_test

import (
	"slices"
	"strings"

	"github.com/kalku/action/internal/protocol"
)

// witness reads "?a=CALL" in a test. The call may be none or error, and what follows a comma is the body of a test to offer.
func (w *toyWorker) witness(ask protocol.FindWitness) {
	label, tests := labelOf(ask.Site), w.tests()
	appendTo("journal", "  witness "+label)
	w.send(protocol.TypeRunning, nil)
	test := tests[slices.IndexFunc(tests, func(d declaration) bool { return d.name.text == ask.Tests[0] })]
	call, body, _ := strings.Cut(test.value("?"+label), ",")
	reply := protocol.Witnessed{Searched: true}
	if call == "error" {
		w.send(protocol.TypeError, protocol.Note{Message: "the disk is full"})
		return
	}
	if call != "none" {
		reply.Found = &protocol.Witness{Call: call, Original: "1", Changed: "2", From: protocol.FromVaried, Test: test.name.text}
	}
	if body != "" {
		reply.Offered = &protocol.OfferedTest{File: "new/" + label + "_test.toy", Name: "Offered", Text: "test Offered " + body + "\n"}
	}
	w.send(protocol.TypeWitness, reply)
}
