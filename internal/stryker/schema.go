// Package stryker speaks mutation-testing-report-schema, the format that Stryker and other frameworks share.
package stryker

// Document is the part of the schema that kalku writes or reads.
type Document struct {
	SchemaVersion string              `json:"schemaVersion"`
	Thresholds    Thresholds          `json:"thresholds"`
	Framework     Framework           `json:"framework"`
	ProjectRoot   string              `json:"projectRoot,omitempty"`
	Config        map[string]any      `json:"config,omitempty"`
	Files         map[string]File     `json:"files"`
	TestFiles     map[string]TestFile `json:"testFiles,omitempty"`
}

// Thresholds are the percentages at which a viewer changes colour.
type Thresholds struct {
	High int `json:"high"`
	Low  int `json:"low"`
}

// Framework is the program that wrote the document.
type Framework struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// File is a source file with its mutants.
type File struct {
	Language string   `json:"language"`
	Source   string   `json:"source"`
	Mutants  []Mutant `json:"mutants"`
}

// Mutant is one change, and what the framework made of it. CoveredBy and KilledBy hold ids of tests.
type Mutant struct {
	ID           string   `json:"id"`
	MutatorName  string   `json:"mutatorName"`
	Replacement  string   `json:"replacement"`
	Description  string   `json:"description,omitempty"`
	Location     Location `json:"location"`
	Status       string   `json:"status"`
	StatusReason string   `json:"statusReason,omitempty"`
	CoveredBy    []string `json:"coveredBy,omitempty"`
	KilledBy     []string `json:"killedBy,omitempty"`
}

// Location is a range of a file; End is exclusive.
type Location struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Position counts lines and UTF-16 units from 1.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

// TestFile lists the tests of one file.
type TestFile struct {
	Tests []Test `json:"tests"`
}

// Test gives a test's id its name.
type Test struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}
