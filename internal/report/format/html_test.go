package format_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/report/reporttest"
)

// visit uses the page as a reader would, and leaves in its title how many findings showed after each step.
const visit = `<script>
const seen = [];
const look = () => seen.push([...document.querySelectorAll(".finding")].filter((f) => f.checkVisibility()).length);
const type = (text) => {
  const box = document.querySelector("[type=search]");
  box.value = text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
};
look();
document.querySelector("[value=killed]").click(); look();
document.querySelector("[value=no_coverage]").click(); look();
type("GATE compare"); look();
type(""); document.querySelector("[value=killed]").click(); look();
[...document.links].find((link) => link.text.startsWith("cart")).click(); look();
document.title = seen.join(" ");
</script>`

func TestTheHTMLFiltersWorkInABrowser(t *testing.T) {
	kalkutest.SkipIfShort(t)
	r := reporttest.Sample()
	const cart, cartSource = "más cosas/cart #1%.go", "total := a > b"
	r.Sources[cart] = cartSource
	r.Wekufe = append(r.Wekufe, reporttest.Change(cart, cartSource, "compare", ">", ">=", report.Timeout))
	r.Conclude()
	page := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(page, []byte(reporttest.Written(t, format.WriteHTML, r)+visit), 0o644); err != nil {
		t.Fatal(err)
	}

	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), "chromium", append(flags, "file://"+page)...).Output()
	if err != nil {
		t.Fatalf("chromium, which .ci/install installs: %v", err)
	}
	// The second file has no gap, so it stays folded until its link is followed.
	if got, want := string(regexp.MustCompile(`<title>.*</title>`).Find(dom)), "<title>6 7 5 2 4 5</title>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
