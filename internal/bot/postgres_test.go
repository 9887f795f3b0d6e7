//go:build linux

package bot_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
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

// startPostgres runs a server of the test's own on loopback, and returns its URL.
func startPostgres(t testing.TB) string {
	t.Helper()
	dir, bin := openDir(t), postgresDir(t)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), append([]string{"-D", filepath.Join(dir, "data")}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{systemPath}
		if os.Geteuid() == 0 {
			const nobody = 65534
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--auth=trust", "--username=kalku").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}

	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	must(t, free.Close())
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	defer log.Close()
	server := command("postgres", "-h", "127.0.0.1", "-p", port, "-k", "")
	server.Stderr = log
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	eventually(t, "PostgreSQL is ready", func() bool {
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), "ready to accept connections")
	})
	return "postgres://kalku@" + address + "/postgres?sslmode=disable"
}

func TestABotThatLosesItsLocksStops(t *testing.T) {
	url := startPostgres(t)
	p := newWorld(t).startBot("--database-url=" + url)
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'`)
	must(t, err)

	eventually(t, "the bot stops", func() bool { return strings.Contains(p.log(), `"msg":"stopped"`) })
	wantText(t, p.log(), "holds this process's locks")
}
