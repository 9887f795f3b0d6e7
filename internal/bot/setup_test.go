//go:build linux

package bot_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestSetupCreatesTheAppOnceAndKeepsIt(t *testing.T) {
	w := newWorld(t)
	var p *process
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(p.url, "http://")
	}})
	defer front.Close()
	p = w.newBot("--public-url="+front.URL, "--organization=octo")
	p.launch()
	address := regexp.MustCompile(`/setup\?state=\w+`)
	eventually(t, "the log has the address", func() bool { return address.MatchString(p.log()) })
	wantText(t, p.get("/healthz"), "ok")
	wantText(t, p.get("/readyz"), "not ready")
	wantText(t, p.get("/setup?state=guess"), "Use the address")

	form := regexp.MustCompile(`(?s)action="([^"]+)".*value="([^"]+)"`).FindStringSubmatch(p.get(address.FindString(p.log())))
	target, manifest := html.UnescapeString(form[1]), html.UnescapeString(form[2])
	wantText(t, target, w.URL+"/organizations/octo/settings/apps/new")
	wantText(t, manifest, front.URL+"/webhook", "merge_group", "pull_request_review_comment")
	browser := &http.Client{CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if strings.HasSuffix(next.URL.Path, "/installations/new") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := browser.PostForm(target, url.Values{"manifest": {manifest}})
	must(t, err)
	must(t, response.Body.Close())
	wantText(t, response.Header.Get("Location"), w.URL+"/github-apps/kalku/installations/new")
	p.awaitReady()
	wantText(t, p.get(address.FindString(p.log())), "not found")

	must(t, p.stop(syscall.SIGTERM))
	p.start()
	head := w.Head(w.OpenPull(onlyProse))
	p.deliverUntilIdle()
	w.wantChecks(head, "success")
}

func TestTheBotSaysWhyItWillNotStart(t *testing.T) {
	w := newWorld(t)
	busy := openDir(t)
	w.startBot("--data-dir=" + busy)
	for want, c := range map[string]struct {
		args []string
		env  string
	}{
		"--no-sandbox overrides": {w.credentials(), "PATH=" + t.TempDir()},
		"give --public-url":      {},
		"give all or none":       {args: w.credentials()[:2]},
		"KALKU_BOT_TIME_LIMIT":   {w.credentials(), "KALKU_BOT_TIME_LIMIT=soon"},
		"not the PEM file":       {args: append(w.credentials(), "--private-key-file="+os.DevNull)},
		"the sandbox could read": {args: append(w.credentials(), "--sandbox-read="+filepath.Dir(w.keyFile))},
		"another bot uses":       {args: append(w.credentials(), "--data-dir="+busy)},
	} {
		cmd := w.newBot(c.args...).command()
		cmd.Env = append(cmd.Env, c.env)
		out, err := cmd.CombinedOutput()
		if err == nil {
			t.Errorf("no failure where %q was due", want)
		}
		wantText(t, string(out), want)
	}
}

func TestTheManualHasEverySetting(t *testing.T) {
	help, err := newWorld(t).newBot("--help").command().Output()
	must(t, err)
	manual, err := os.ReadFile("../../docs/bot.md")
	must(t, err)
	flags := regexp.MustCompile(`(?m)^ +(--[a-z-]+)`).FindAllSubmatch(help, -1)
	if len(flags) == 0 {
		t.Fatalf("no flags in:\n%s", help)
	}
	for _, flag := range flags {
		if !strings.Contains(string(manual), "`"+string(flag[1])+"`") {
			t.Errorf("docs/bot.md lacks %s", flag[1])
		}
	}
}
