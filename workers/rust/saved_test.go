package rust_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
)

func TestASavedBaselineSparesCompilingTheDocTestsOfOtherFunctions(t *testing.T) {
	const code = `/// ~~~
/// assert_eq!(tiny::one(), 1);
/// ~~~
pub fn one() -> u8 {
    1
}

/// ~~~
/// assert_eq!(tiny::spared(), 2);
/// ~~~
pub fn spared() -> u8 {
    2
}
`
	root := project(t, map[string]string{"src/lib.rs": code, "Cargo.toml": strings.Replace(manifest, "doctest = false", "", 1)})
	compiled := func() []string {
		kept, _ := filepath.Glob(filepath.Join(os.Getenv("KALKU_CACHE_DIR"), "rust/builds/*/switched/doctests/tiny/src_lib_rs_8_0/rust_out"))
		return kept
	}
	cached := func(req *engine.Request) { req.NoCache = false }
	kalkutest.Run(t, root, cached, func(req *engine.Request) { req.SaveBaseline = true })
	before := compiled()
	r := kalkutest.Run(t, root, cached, func(req *engine.Request) {
		req.Scope = report.Scope{Kind: report.ScopeDiff}
		req.Changed = diffscope.Scope{"src/lib.rs": {Ranges: []diffscope.Range{{First: 5, Last: 5}}}}
	})
	if r.SparedTests != 1 || r.Counts[report.Killed] != 1 || len(compiled()) != len(before)-1 {
		t.Errorf("spared %d, counts %v, errors %q; compiled %q, and then %q", r.SparedTests, r.Counts, r.Errors, before, compiled())
	}
}
