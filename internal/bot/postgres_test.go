//go:build linux

package bot_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/kalku/action/internal/postgrestest"
)

// postgresDir is the folder of PostgreSQL's programs.
func postgresDir(t testing.TB) string {
	t.Helper()
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		initdb, err = debian[len(debian)-1], nil
	}
	must(t, err)
	return filepath.Dir(initdb)
}

func TestABotThatLosesItsLocksStops(t *testing.T) {
	url := postgrestest.Start(t)
	p := newWorld(t).startBot("--database-url=" + url)
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'`)
	must(t, err)

	eventually(t, "the bot stops", func() bool { return strings.Contains(p.log(), `"msg":"stopped"`) })
	wantText(t, p.log(), "holds this process's locks")
}
