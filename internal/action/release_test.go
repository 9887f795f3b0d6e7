package action_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/workers"
)

func TestAReleasePinsEveryImageOrNone(t *testing.T) {
	if testing.Short() {
		t.Skip("needs bash 4 and GNU sed")
	}
	image := func(target string) string {
		return fmt.Sprintf("registry.example/kalku:v1.2.3-%s@sha256:%064d", target, len(target))
	}
	targets := map[string]string{".": "action"}
	for _, known := range workers.All {
		target := known.VariantName()
		targets[target] = target
	}
	files := gittest.Files{"host/action.yml": read(t, "../../host/action.yml"), "sums": "aa  kalku-linux-amd64.tar.gz\nbb  kalku-action-linux-amd64\n"}
	for dir, target := range targets {
		files[filepath.Join(dir, "action.yml")] = read(t, filepath.Join("../..", dir, "action.yml"))
		files["images"] += target + " " + image(target) + "\n"
	}
	files["unpinned"] = strings.Replace(files["images"], image("rust"), "registry.example/kalku:latest", 1)
	repo := gittest.New(t)
	repo.Commit(files)
	script, err := filepath.Abs("../../release/pin")
	must(t, err)
	pin := func(images string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), script, images, "sums", "https://downloads.example/v1.2.3")
		cmd.Dir = repo.Root
		return cmd.CombinedOutput()
	}

	if log, err := pin("unpinned"); err == nil || !strings.Contains(string(log), "must give rust one image") || repo.Git("status", "--porcelain") != "" {
		t.Fatalf("an image with no digest: %v: %s", err, log)
	}
	if log, err := pin("images"); err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	for dir, target := range targets {
		if got := read(t, filepath.Join(repo.Root, dir, "action.yml")); !strings.HasSuffix(got, "\nruns:\n  using: docker\n  image: docker://"+image(target)+"\n") {
			t.Errorf("%s/action.yml is\n%s", dir, got)
		}
	}
	if sums, _ := os.ReadFile(filepath.Join(repo.Root, "host/release.sums")); string(sums) != "bb  https://downloads.example/v1.2.3/kalku-action-linux-amd64\n" {
		t.Errorf("host/release.sums is %q", sums)
	}
}
