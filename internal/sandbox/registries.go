//go:build linux

package sandbox

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// A registry with one of these prefixes is reached only through the relay, and only so far.
const (
	// gitOnly is a host whose repositories may be fetched.
	gitOnly = "git+"
	// redirectOnly is a host that another registry may redirect to.
	redirectOnly = "redirect+"
)

// GitHosts are the registries for dependencies that come from git, in any language.
var GitHosts = []string{gitOnly + "github.com", gitOnly + "gitlab.com", gitOnly + "bitbucket.org", gitOnly + "codeberg.org"}

// registries decides what an online command may reach, and remembers what it refused.
type registries struct {
	entries []string

	mu      sync.Mutex
	refused []string
}

// lists reports whether the URL's host is listed with one of the prefixes.
func (r *registries) lists(u *url.URL, prefixes ...string) bool {
	return slices.ContainsFunc(r.entries, func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool {
			return strings.EqualFold(prefix+addressOf(u), entry) || strings.EqualFold(prefix+addressOf(u), entry+":443")
		})
	})
}

// admit is lists, and notes a host that is not listed.
func (r *registries) admit(u *url.URL, prefixes ...string) bool {
	const maxNoted = 10
	if r.lists(u, prefixes...) {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.refused) < maxNoted && !slices.Contains(r.refused, addressOf(u)) {
		r.refused = append(r.refused, addressOf(u))
	}
	return false
}

func (r *registries) refusedHosts() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.refused)
}

func addressOf(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"https": "443"}[u.Scheme], "80"))
}
