package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read reads a saved report, and derives its counts, score and exit code afresh.
func Read(from io.Reader) (*Report, error) {
	const fix = "save one with kalku run --format json"
	var saved struct {
		Report
		SchemaVersion any `json:"schemaVersion"`
	}
	decoder := json.NewDecoder(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	err := decoder.Decode(&saved)
	r := &saved.Report
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the report is empty or cut short; run again to write it whole")
	case saved.SchemaVersion != nil:
		return nil, errors.New("this is a report in the Stryker schema; kalku import reads those")
	case err != nil:
		return nil, fmt.Errorf("not a kalku report (%w); %s", err, fix)
	case r.Version > Version:
		return nil, fmt.Errorf("the report has version %d and this kalku reads version %d; upgrade kalku", r.Version, Version)
	case r.Version != Version || r.Wekufe == nil || r.Gate.FailOn == nil:
		return nil, errors.New("not a kalku report; " + fix)
	case decoder.More():
		return nil, errors.New("more follows the report; keep one report in a file, and join shards with kalku merge")
	}
	for _, w := range r.Wekufe {
		if outcomeRank(w.Outcome) < 0 {
			return nil, fmt.Errorf("%q has the unknown outcome %q; %s", w.ID, w.Outcome, fix)
		}
	}
	r.Conclude()
	return r, nil
}
