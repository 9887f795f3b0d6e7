//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

// The relay makes downloads for the sandbox. A tunnel cannot see inside TLS, so it opens a whole host, where strangers' code
// could fetch anything and upload what it likes. The relay sees each request, and sends no credentials.

var relayURL = fmt.Sprintf("http://localhost:%d", proxyPort)

// relayedHeaders are all that a download or a git fetch needs.
var relayedHeaders = []string{"Accept", "Content-Encoding", "Content-Type", "Git-Protocol", "Range", "User-Agent"}

func viaRelay(address string) string { return relayURL + "/" + strings.Replace(address, "://", "/", 1) }

// relayEnv sends git, and the tools that have a variable for their registry, to the relay.
func relayEnv(allowed *registries, toolchains []language.Toolchain) []string {
	env := []string{language.RelayEnv + "=" + relayURL}
	for _, toolchain := range toolchains {
		for _, name := range slices.Sorted(maps.Keys(toolchain.Relayed)) {
			if registry, err := url.Parse(toolchain.Relayed[name]); err == nil && allowed.lists(registry, "") {
				env = append(env, name+"="+viaRelay(registry.String()))
			}
		}
	}
	count := 0
	for _, entry := range allowed.entries {
		host, isGit := strings.CutPrefix(entry, gitOnly)
		if !isGit {
			continue
		}
		secure, plain := "https://"+host+"/", "http://"+host+"/"
		// A lock file often names a public repository by its SSH address.
		for _, rewrite := range [][2]string{{secure, secure}, {plain, plain}, {"ssh://git@" + host + "/", secure}, {"git@" + host + ":", secure}} {
			env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=url.%s.insteadOf", count, viaRelay(rewrite[1])), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, rewrite[0]))
			count++
		}
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}

// relay answers a request for /SCHEME/HOST/PATH. forward is copied, and has the transport to use.
func relay(w http.ResponseWriter, r *http.Request, allowed *registries, forward httputil.ReverseProxy) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.RequestURI(), "/"), "/")
	target, err := url.Parse(scheme + "://" + rest)
	if err != nil || (scheme != "https" && scheme != "http") {
		http.NotFound(w, r)
		return
	}
	target.User = nil
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case isGitFetch(r.Method, target) && allowed.admit(target, gitOnly, ""):
		// git must learn that a repository has moved, since its next request is a POST.
		forward.ModifyResponse = func(response *http.Response) error {
			if moved, err := response.Location(); err == nil {
				response.Header.Set("Location", viaRelay(moved.String()))
			}
			return nil
		}
	case reads && allowed.admit(target, ""):
		forward.Transport = following{forward.Transport, allowed}
	default:
		http.Error(w, "the sandbox's registries do not allow this request", http.StatusForbidden)
		return
	}
	forward.Rewrite = func(p *httputil.ProxyRequest) {
		p.Out.URL, p.Out.Host, p.Out.RequestURI = target, "", ""
		maps.DeleteFunc(p.Out.Header, func(name string, _ []string) bool { return !slices.Contains(relayedHeaders, name) })
	}
	forward.ServeHTTP(w, r)
}

func isGitFetch(method string, u *url.URL) bool {
	return (method == http.MethodGet && strings.HasSuffix(u.Path, "/info/refs") && u.RawQuery == "service=git-upload-pack") ||
		(method == http.MethodPost && strings.HasSuffix(u.Path, "/git-upload-pack") && u.RawQuery == "")
}

// following is a transport that follows redirects among the registries.
type following struct {
	transport http.RoundTripper
	allowed   *registries
}

func (f following) RoundTrip(request *http.Request) (*http.Response, error) {
	const maxRedirects = 10
	client := http.Client{Transport: f.transport, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if len(before) > maxRedirects || !f.allowed.admit(next.URL, redirectOnly, "") {
			return errors.New("the redirect is refused")
		}
		return nil
	}}
	return client.Do(request)
}
