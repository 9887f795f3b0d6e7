package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/kalku/action/internal/process"
)

func wantEqual(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestWhereTheCacheLives(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("XDG_CACHE_HOME", "")
	usual, _ := os.UserCacheDir()
	here, _ := os.Getwd()
	for _, c := range [][3]string{{"/asked", "/set", "/asked"}, {"", "set", filepath.Join(here, "set")}, {"", "", usual + "/kalku"}} {
		t.Setenv("KALKU_CACHE_DIR", c[1])
		dir, _ := (&Request{CacheDir: c[0]}).CacheRoot()
		wantEqual(t, dir, c[2])
	}
	t.Setenv("HOME", "")
	if _, err := (&Request{}).CacheRoot(); err == nil {
		t.Error("there is no home, and no error")
	}
}

func TestWorkersShareAQuarterOfTheMachine(t *testing.T) {
	var req Request
	wantEqual(t, req.workers(), fmt.Sprint(runtime.GOMAXPROCS(0)))
	req.Config.Run.Workers = 2
	wantEqual(t, req.memoryLimitMB(), fmt.Sprint(process.MachineMemory()/8>>20))
}
