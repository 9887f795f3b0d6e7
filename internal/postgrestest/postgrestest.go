// Package postgrestest runs a real PostgreSQL server for a test.
package postgrestest

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const startLimit = 4 * time.Minute

// Start runs a server of the test's own on loopback, and returns its URL.
func Start(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs PostgreSQL")
	}
	// PostgreSQL refuses to run as root, so another user must be able to write here.
	dir := t.TempDir()
	must(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)))
	if out, err := command(t, dir, "initdb", "--no-sync", "--auth=trust", "--username=kalku").CombinedOutput(); err != nil {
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
	server := command(t, dir, "postgres", "-h", "127.0.0.1", "-p", port, "-k", "", "-F")
	server.Stderr = log
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	for giveUp := time.Now().Add(startLimit); ; time.Sleep(100 * time.Millisecond) {
		text, _ := os.ReadFile(log.Name())
		if strings.Contains(string(text), "ready to accept connections") {
			return "postgres://kalku@" + address + "/postgres?sslmode=disable"
		}
		if time.Now().After(giveUp) {
			t.Fatalf("PostgreSQL did not start:\n%s", text)
		}
	}
}

func command(t testing.TB, dir, name string, args ...string) *exec.Cmd {
	t.Helper()
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		initdb, err = debian[len(debian)-1], nil
	}
	must(t, err)
	cmd := exec.Command(filepath.Join(filepath.Dir(initdb), name), append([]string{"-D", filepath.Join(dir, "data")}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/local/bin:/usr/bin:/bin"}
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
