package sealed_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kalku/action/internal/sealed"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == sealed.Subcommand {
		os.Exit(sealed.Exec(os.Args[2:]))
	}
	os.Exit(m.Run())
}

func TestASealedProcessCanOnlyRead(t *testing.T) {
	means, err := sealed.Means()
	if err != nil || means == nil || len(means.Filter)%8 != 0 {
		t.Fatalf("%+v, %v", means, err)
	}
	server, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	connect := fmt.Sprintf("echo >/dev/tcp/127.0.0.1/%d", server.Addr().(*net.TCPAddr).Port)
	for script, allowed := range map[string]bool{
		"cat file": true, "echo more >>file": false, "echo >new": false, "rm file": false, "mv file other": false, "mkdir folder": false,
		"chmod 0 file": false, "ln -s file link": false, "touch file": false, "kill -0 $$": false, connect: false,
	} {
		run := func(prefix ...string) error {
			command := slices.Concat(prefix, []string{"bash", "-c", script})
			cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
			cmd.Dir = t.TempDir()
			if err := os.WriteFile(filepath.Join(cmd.Dir, "file"), []byte("text"), 0o644); err != nil {
				t.Fatal(err)
			}
			return cmd.Run()
		}
		if free, held := run(), run(means.Command...); free != nil || (held == nil) != allowed {
			t.Errorf("%s: %v as it is, and %v sealed", script, free, held)
		}
	}
}
