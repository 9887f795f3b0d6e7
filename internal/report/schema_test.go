package report_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	infer "github.com/google/jsonschema-go/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kalku/action/internal/goldentest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
)

const schemaFile = "../../docs/report.schema.json"

// The published schema is made from the Go types. After changing them, run this test with -update.
func TestTheSchemaIsThatOfTheGoTypes(t *testing.T) {
	outcome := &infer.Schema{Type: "string"}
	for _, meaning := range report.Outcomes {
		outcome.Enum = append(outcome.Enum, meaning.Outcome)
	}
	schema, err := infer.For[report.Report](&infer.ForOptions{TypeSchemas: map[reflect.Type]*infer.Schema{reflect.TypeFor[report.Outcome](): outcome}})
	if err != nil {
		t.Fatal(err)
	}
	adjust(schema)
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "kalku report"
	schema.Description = "What kalku run --format json writes. docs/reports.md explains each field."
	schema.Properties["version"].Enum = []any{report.Version}
	schema.Properties["exit"].Enum = []any{report.ExitPass, report.ExitGated, report.ExitUnmeasured}
	schema.Properties["score"].Minimum, schema.Properties["score"].Maximum = new(0.0), new(1.0)
	// The first release did not write this field.
	schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == "unmeasured" })

	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	goldentest.Want(t, filepath.Join("..", schemaFile), string(text)+"\n")
}

// adjust lets an object have fields that a later kalku adds, and lets no list be null.
func adjust(schema *infer.Schema) {
	if schema.Properties != nil {
		schema.AdditionalProperties = nil
	}
	if slices.Contains(schema.Types, "array") {
		schema.Type, schema.Types = "array", nil
	}
	for _, part := range append(slices.Collect(maps.Values(schema.Properties)), schema.Items, schema.AdditionalProperties) {
		if part != nil {
			adjust(part)
		}
	}
}

func TestReportsOldAndNewConformToTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		return errors.Join(err, schema.Validate(document))
	}
	sample := reporttest.Written(t, format.WriteJSON, reporttest.Sample())
	reports := map[string]string{
		"sample":       sample,
		"pull request": reporttest.Written(t, format.WriteJSON, reporttest.PullRequest()),
		"failure":      reporttest.Written(t, format.WriteJSON, report.Failure(report.Scope{}, errors.New("no base"))),
		"later field":  strings.Replace(sample, `"spell"`, `"later": 1, "spell"`, 1),
	}
	released, _ := filepath.Glob("../../testdata/released/reports/*.json")
	if len(released) == 0 {
		t.Error("no released report was found")
	}
	for _, file := range released {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		reports[file] = string(content)
	}
	for name, text := range reports {
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for right, wrong := range map[string]string{`"outcome": "survived"`: `"outcome": "fine"`, `"exit": 2`: `"exit": 3`, `"wekufe": [`: `"mutants": [`} {
		if validate(strings.Replace(sample, right, wrong, 1)) == nil {
			t.Errorf("a report with %s conforms", wrong)
		}
	}
}
