//go:build linux

package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// tableMigrations change the bot's own tables, and the values in them. The database's version is how many it has had.
// Add to the end, in SQL that both databases take, and never edit one that was released.
var tableMigrations = []string{
	// The first release has this table, and no version.
	`CREATE TABLE IF NOT EXISTS kalku_state (name TEXT PRIMARY KEY, value TEXT NOT NULL)`,
}

// migrate applies the migrations that the database lacks, all or none.
func migrate(ctx context.Context, db *sql.DB, migrations []string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS kalku_migration (version INTEGER PRIMARY KEY)`); err != nil {
		return err
	}
	var version int
	if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM kalku_migration`).Scan(&version); err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("a newer kalku has brought it to version %d, and this one knows only version %d; "+
			"upgrade kalku-bot, or start it on a backup from before the upgrade", version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		if _, err := tx.ExecContext(ctx, migrations[version]); err != nil {
			return fmt.Errorf("migrating to version %d: %w", version+1, err)
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO kalku_migration (version) VALUES ($1)`, version+1); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// jobMigration turns the JSON of a job into that of the next version.
type jobMigration func(kind string, fields map[string]json.RawMessage)

// jobMigrations start from version 1, which is the first release's although its jobs name no version. They are
// applied when a job is taken up, because during an upgrade an older process may still be adding jobs.
var jobMigrations []jobMigration

// newerJobPause is how long a job from a newer kalku is left for a process that can read it.
const newerJobPause = time.Minute

// jobVersions are the hooks that write the version into each new job, and bring each old job up to date.
func jobVersions(migrations []jobMigration, log *slog.Logger) []rivertype.Hook {
	current := 1 + len(migrations)
	stamp := river.HookInsertBeginFunc(func(_ context.Context, job *rivertype.JobInsertParams) (err error) {
		job.EncodedArgs, err = editFields(job.EncodedArgs, func(fields map[string]json.RawMessage) {
			fields["version"] = fmt.Append(nil, current)
		})
		return err
	})
	upgrade := river.HookWorkBeginFunc(func(_ context.Context, job *rivertype.JobRow) (err error) {
		var written struct{ Version int }
		if err := json.Unmarshal(job.EncodedArgs, &written); err != nil {
			return err
		}
		if written.Version > current {
			log.Warn("a newer kalku added this job; upgrade this process", "job", job.ID, "version", written.Version, "known", current)
			return river.JobSnooze(newerJobPause)
		}
		job.EncodedArgs, err = editFields(job.EncodedArgs, func(fields map[string]json.RawMessage) {
			for _, migration := range migrations[max(written.Version, 1)-1:] {
				migration(job.Kind, fields)
			}
		})
		return err
	})
	return []rivertype.Hook{stamp, upgrade}
}

func editFields(object []byte, edit func(map[string]json.RawMessage)) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(object, &fields); err != nil {
		return nil, err
	}
	edit(fields)
	return json.Marshal(fields)
}
