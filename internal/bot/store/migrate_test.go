//go:build linux

package store

import (
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTablesAreMigratedOnceAndNeverByAnOlderKalku(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "jobs.db")
	s, err := Open(ctx, "", path, river.Config{Logger: quiet})
	must(t, err)
	must(t, s.Put(ctx, "count", 1))

	next := append(slices.Clone(tableMigrations), `UPDATE kalku_state SET value = value || '0'`)
	if err := migrate(ctx, s.db, append(slices.Clone(next), `NOT SQL`)); err == nil {
		t.Error("a broken migration gave no error")
	}
	must(t, errors.Join(migrate(ctx, s.db, next), migrate(ctx, s.db, next)))
	var count int
	if err := s.Get(ctx, "count", &count); count != 10 {
		t.Errorf("the value is %d (%v), want 10", count, err)
	}
	s.Close()

	if _, err := Open(ctx, "", path, river.Config{Logger: quiet}); err == nil || !strings.Contains(err.Error(), "upgrade kalku-bot") {
		t.Errorf("a newer kalku's database gave %v", err)
	}
}

func TestANewJobNamesItsVersion(t *testing.T) {
	s := open(t)
	_, err := s.Add("key", note{"hello"})
	must(t, err)
	listed, err := s.Queue.JobList(t.Context(), river.NewJobListParams())
	must(t, err)
	if got := string(listed.Jobs[0].EncodedArgs); got != `{"text":"hello","version":1}` {
		t.Errorf("the job is %s", got)
	}
}

func TestAJobIsBroughtUpToDateOrLeftForANewerKalku(t *testing.T) {
	renameText := func(_ string, fields map[string]json.RawMessage) {
		fields["text"] = fields["words"]
		delete(fields, "words")
	}
	upgrade := jobVersions([]jobMigration{renameText}, quiet)[1].(rivertype.HookWorkBegin)
	for _, stored := range []string{`{"words":"hello"}`, `{"words":"hello","version":1}`, `{"text":"hello","version":2}`} {
		job := &rivertype.JobRow{EncodedArgs: []byte(stored)}
		var got note
		if must(t, errors.Join(upgrade.WorkBegin(t.Context(), job), json.Unmarshal(job.EncodedArgs, &got))); got.Text != "hello" {
			t.Errorf("%s became %s", stored, job.EncodedArgs)
		}
	}
	err := upgrade.WorkBegin(t.Context(), &rivertype.JobRow{EncodedArgs: []byte(`{"version":3}`)})
	if _, putBack := errors.AsType[*rivertype.JobSnoozeError](err); !putBack {
		t.Errorf("a newer kalku's job gave %v", err)
	}
}
