package suite

import (
	"regexp"
	"strings"
)

// ginkgoPath is the package of Ginkgo 2, which runs all the specs of a package within one test.
const ginkgoPath = "github.com/onsi/ginkgo/v2"

var (
	colour = regexp.MustCompile(`\x1b\[[\d;]*m`)
	// ginkgoSummary matches the first entry in the list of failures that ends a run, in Ginkgo 1 and 2.
	ginkgoSummary = regexp.MustCompile(`Summarizing \d+ Failures?:\s+\[(?:FAIL|Fail|PANICKED!|Panic!|TIMEDOUT)\] (.+)`)
	// ginkgoNode is the kind of node that failed, which Ginkgo puts among the words of a spec's name.
	ginkgoNode    = regexp.MustCompile(`\[(It|(Just)?(Before|After)(Each|All))\] `)
	ginkgoMessage = regexp.MustCompile(`(?s)\n  \[(?:FAILED|PANICKED|TIMEDOUT)\] ([^\n]*(?:\n  [^\n\[]*)*?)\n  In \[`)
)

// failedSpec returns the name and the message of the first spec that Ginkgo reports as failed, if it ran.
func failedSpec(output string) (name, message string) {
	if !strings.Contains(output, "Summarizing ") {
		return "", ""
	}
	output = colour.ReplaceAllString(output, "")
	if match := ginkgoSummary.FindStringSubmatch(output); match != nil {
		name = strings.TrimSpace(ginkgoNode.ReplaceAllString(match[1], ""))
	}
	if match := ginkgoMessage.FindStringSubmatch(output); match != nil {
		message = match[1]
	}
	return name, message
}
