//go:build linux

package bot_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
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
