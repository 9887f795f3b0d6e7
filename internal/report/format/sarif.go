package format

import (
	"io"
	"net/url"
	"strings"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/version"
)

// object is a JSON object of a schema that kalku only writes.
type object = map[string]any

// maxSARIFResults is the most that GitHub takes in one run; it refuses an upload with more.
const maxSARIFResults = 25000

// WriteSARIF writes the open findings as SARIF 2.1.0, with one rule for each outcome.
func WriteSARIF(w io.Writer, r *report.Report) error {
	results, notifications := sarifResults(r), []object{}
	notify := func(level, text string) {
		notifications = append(notifications, object{"level": level, "message": sarifMessage(text)})
	}
	for _, note := range Alerts(r) {
		notify(sarifLevel(note.Fails || !r.Complete), note.Heading+":\n"+strings.Join(note.Items, "\n"))
	}
	if over := len(results) - maxSARIFResults; over > 0 {
		results = results[:maxSARIFResults]
		notify("warning", report.Count(over, "finding", "findings")+" did not fit; the JSON report has them all.")
	}
	return writeIndented(w, object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "kalku", "version": version.String(), "rules": sarifRules()}},
			"columnKind":  "unicodeCodePoints",
			"results":     results,
			"invocations": []object{{"executionSuccessful": r.Complete, "exitCode": r.Exit, "toolExecutionNotifications": notifications}},
			"properties":  object{"verdict": Headline(r), "score": r.Score, "counts": r.Counts, "scope": r.Scope, "unmeasured": r.Unmeasured},
		}},
	})
}

func sarifRules() []object {
	rule := func(outcome report.Outcome, title string) object {
		return object{
			"id":               outcome,
			"shortDescription": object{"text": title},
			"fullDescription":  object{"text": Introduction + " Here " + outcome.When() + "."},
			"help":             object{"text": HowToWaive},
		}
	}
	rules := []object{rule(report.Survived, survivedHeading), rule(report.NoCoverage, uncoveredHeading)}
	for _, kind := range unscored {
		if kind.heading != "" {
			rules = append(rules, rule(kind.outcome, kind.heading))
		}
	}
	return append(rules, object{
		"id":               report.FailOnUnmeasured,
		"shortDescription": object{"text": unmeasuredHeading},
		"fullDescription":  object{"text": Introduction + " Here it could make none."},
		"help":             object{"text": "The message gives the reason, and the setting that would measure the code if there is one."},
	})
}

func sarifResults(r *report.Report) []object {
	results := []object{}
	add := func(w report.Wekufe, region object, text string) {
		results = append(results, object{
			"ruleId":    w.Outcome,
			"level":     sarifLevel(r.Gate.Blocks(w)),
			"message":   sarifMessage(text),
			"locations": sarifLocations(w.PlaceFile(), region),
			// GitHub follows an alert from commit to commit by this key alone.
			"partialFingerprints": object{"primaryLocationLineHash": w.ID},
		})
	}
	exact := func(w report.Wekufe, remark string) {
		place := w.Place()
		region := object{"startLine": place.Start.Line, "startColumn": place.Start.Col, "endLine": place.End.Line, "endColumn": place.End.Col}
		text := strings.TrimSpace(Witness(w)+"\n"+Change(w)) + ". " + remark + prefixed("\nWhy: ", w.Why) + prefixed("\n", Repeats(w))
		add(w, region, text+"\nWaiver: "+strings.Join(w.WaiverLines(), "\n"))
	}
	for _, w := range r.Open(report.Survived) {
		exact(w, w.Hint)
	}
	for _, block := range r.Uncovered() {
		add(block.Wekufe[0], object{"startLine": block.First, "endLine": block.Last}, UncoveredHint(block)+"\nWaiver:\n"+strings.Join(block.WaiverLines(), "\n"))
	}
	for _, k := range r.Weakenings() {
		for _, w := range k.Wekufe {
			exact(w, Loss(w))
		}
	}
	for _, w := range r.OtherBlockers() {
		exact(w, "With it, "+w.Outcome.When()+".")
	}
	// Unless it gates, unmeasured source is only a notification, and opens no alert.
	if r.UnmeasuredGates() {
		results = append(results, each(r.Unmeasured, sarifUnmeasured)...)
	}
	return results
}

func sarifUnmeasured(u report.Unmeasured) object {
	region := object{"startLine": 1}
	if len(u.Lines) > 0 {
		region = object{"startLine": u.Lines[0][0], "endLine": u.Lines[0][1]}
	}
	return object{
		"ruleId": report.FailOnUnmeasured, "level": sarifLevel(true),
		"message":   sarifMessage("Not measured: " + UnmeasuredLine(u)),
		"locations": sarifLocations(u.File, region),
	}
}

func sarifLocations(file string, region object) []object {
	return []object{{"physicalLocation": object{
		"artifactLocation": object{"uri": (&url.URL{Path: file}).String(), "uriBaseId": "%SRCROOT%"},
		"region":           region,
	}}}
}

func sarifLevel(fails bool) string {
	if fails {
		return "error"
	}
	return "warning"
}

// sarifEscapes keeps source text from being read as SARIF's links and placeholders.
var sarifEscapes = strings.NewReplacer("](", `]\u0028`, "{", "{{", "}", "}}")

func sarifMessage(text string) object {
	return object{"text": sarifEscapes.Replace(VisibleLines(text))}
}
