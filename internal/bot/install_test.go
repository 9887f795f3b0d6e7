//go:build linux

package bot_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// serveIndex is a Python package index with one package, limits.
func serveIndex(w http.ResponseWriter, r *http.Request) {
	const wheel = "/limits-1-py3-none-any.whl"
	if r.URL.Path != wheel {
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path == "/limits/" {
			fmt.Fprintf(w, `<!doctype html><a href="%s">%s</a>`, wheel, wheel[1:])
		}
		return
	}
	archive := zip.NewWriter(w)
	defer archive.Close()
	for name, content := range (files{
		"limits.py":                   "LIMIT = 3\n",
		"limits-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: limits\nVersion: 1\n",
		"limits-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"limits-1.dist-info/RECORD":   "",
	}) {
		if file, err := archive.Create(name); err == nil {
			fmt.Fprint(file, content)
		}
	}
}

func TestDependenciesComeFromTheRegistriesAndLastIntoTheOfflinePass(t *testing.T) {
	index := httptest.NewServer(http.HandlerFunc(serveIndex))
	defer index.Close()
	address := index.Listener.Addr().String()
	w := newWorld(t)
	w.PushMain(files{".kalku.toml": "[run]\nspells = [\"compare\"]\n", "pyproject.toml": "", "requirements.txt": "limits\n"})
	head := w.Head(w.OpenPull(files{"gate.py": gate, "test_gate.py": "import limits\n" + strongTest}))

	p := w.startBot("--sandbox-env=PIP_INDEX_URL=" + index.URL + ",PIP_RETRIES=0")
	p.deliverUntilIdle()
	refused := w.wantChecks(head, "failure")
	wantText(t, refused.Summary, "--registries: "+address)

	must(t, p.stop(syscall.SIGTERM))
	p.args = append(p.args, "--registries="+address)
	p.start()
	w.Rerun(refused, "")
	p.deliverUntilIdle()
	wantText(t, w.wantChecks(head, "failure", "success").Title, "noticed every change")
}

// The setup command installs with plain pip and starts a database, in both passes.
func TestSetupInstallsWithPipAndStartsPostgreSQLAndTheDefaultBranchLendsItsCaches(t *testing.T) {
	var downloads atomic.Int32
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".whl") {
			downloads.Add(1)
		}
		serveIndex(w, r)
	}))
	defer index.Close()
	const setup = `set -e; pip install limits; test ! -e ~/planted || test -e planter; test ! -e planter || touch ~/planted
data=$(mktemp -d); initdb --no-sync --auth=trust "$data"; pg_ctl -D "$data" -o "-k /tmp" -l "$data/log" --wait start`
	const asksDatabase = `
    def test_the_database(self):
        import limits, subprocess
        count = subprocess.check_output(["psql", "-h", "localhost", "-tc", "select 3", "postgres"])
        self.assertTrue(allow(int(count), limits.LIMIT))
`
	w := newWorldOf(t, files{"requirements.txt": "", ".kalku.toml": withSetup(setup), "gate.py": gate, "test_gate.py": weakTest + asksDatabase})
	p := w.startBot("--warm", "--registries="+index.Listener.Addr().String(), "--sandbox-env=PIP_INDEX_URL="+index.URL+",PATH="+postgresDir(t)+":/usr/bin:/bin")
	edited := strings.Replace(gate, "count >= limit", "limit <= count", 1)
	for _, change := range []files{onlyProse, {"gate.py": edited, "planter": ""}, {"gate.py": edited}} {
		w.OpenPull(change)
		p.deliverUntilIdle()
	}
	for _, number := range []int{2, 3} {
		wantText(t, w.wantChecks(w.Head(number), "success").Title, "noticed every change")
	}
	if warmed := strings.Count(p.log(), "warmed the default branch"); warmed != 1 || downloads.Load() != 1 {
		t.Errorf("%d runs of the default branch, and %d downloads", warmed, downloads.Load())
	}
}
