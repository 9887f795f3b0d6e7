// Package githubtest is a simulated GitHub Enterprise Server on loopback, with one repository.
// It serves real git, checks every request against GitHub's published API description, and
// refuses what GitHub refuses.
package githubtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"
)

// The one repository, and the people who can comment on it.
const (
	Owner      = "octo"
	Repo       = "shop"
	Maintainer = "maintainer"
	Outsider   = "outsider"

	repoID  = 4100
	forkID  = 4200
	apiPath = "/api/v3"
)

// Server is the simulated GitHub. Its methods play the people who use the repository.
type Server struct {
	// URL, APIURL and GraphQLURL are what a runner calls GITHUB_SERVER_URL, GITHUB_API_URL and GITHUB_GRAPHQL_URL.
	URL, APIURL, GraphQLURL string

	t testing.TB

	// mu guards all below.
	mu    sync.Mutex
	fault func(operation string) Fault
	calls map[string]int
	// late holds what is to happen when the count of all requests reaches a number.
	late   map[int][]func()
	served int
	clock  *clock
	git    *gitRepo
	auth   *auth
	events *events
	pulls  *pulls
	checks *checkRuns
}

// clock gives out times and ids, both rising.
type clock struct {
	skew   time.Duration
	lastID int64
}

func (c *clock) now() time.Time { return time.Now().Add(c.skew).UTC().Truncate(time.Second) }

func (c *clock) nextID() int64 {
	c.lastID++
	return c.lastID
}

// nextTime stands for a time that need only be later than the last.
func (c *clock) nextTime() time.Time { return time.Unix(c.nextID(), 0).UTC() }

// Fault is a reply in place of the right one. The zero value is no fault.
type Fault struct {
	Status int
	Header http.Header
	// Applied lets the request take effect first, as when a gateway gives up waiting.
	Applied bool
	// Late, if above 0, lets it take effect only after so many more requests.
	Late int
}

// New starts a server whose default branch, main, holds the files.
func New(t testing.TB, files map[string]string) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("needs GitHub's API description, which .ci/test installs")
	}
	mux := http.NewServeMux()
	git, server := newGitRepo(t, files), httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s := &Server{
		URL: server.URL, APIURL: server.URL + apiPath, GraphQLURL: server.URL + "/api/graphql",
		t: t, calls: map[string]int{}, late: map[int][]func(){}, clock: &clock{lastID: 1000}, git: git, events: &events{t: t, url: server.URL},
	}
	s.auth = &auth{
		url: s.URL, clock: s.clock, tokens: map[string]*grant{}, manifests: map[string]bool{},
		installed: Permissions{"checks": Write, "contents": Write, "pull_requests": Write},
	}
	s.pulls, s.checks = &pulls{url: s.URL, git: git, clock: s.clock, events: s.events}, &checkRuns{git: git, clock: s.clock}

	for _, route := range routes(s) {
		mux.Handle(route.pattern(t), s.serve(route))
	}
	mux.Handle("POST /api/graphql", s.serve(route{id: "graphql", needs: anyToken, handle: graphQL{s.pulls}.answer}))
	mux.HandleFunc("/"+Owner+"/", s.serveGit)
	for _, owner := range []string{"", "/organizations/{org}"} {
		mux.HandleFunc("POST "+owner+"/settings/apps/new", func(w http.ResponseWriter, r *http.Request) {
			defer s.lock()()
			s.auth.registerApp(w, r)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the simulated GitHub has no %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	return s
}

// SetFault has fault asked, with the operation's id in the API description, before each request.
func (s *Server) SetFault(fault func(operation string) Fault) {
	defer s.lock()()
	s.fault = fault
}

// Advance moves the server's clock forward.
func (s *Server) Advance(d time.Duration) {
	defer s.lock()()
	s.clock.skew += d
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

type object = map[string]any

// call is one API request that has passed validation.
type call struct {
	*http.Request
	body   []byte
	caller *grant
	reply  http.Header
}

func (c *call) decode(into any) { _ = json.Unmarshal(c.body, into) }

func (c *call) number(name string) int64 {
	n, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return n
}

func refuse(status int, message string, causes ...any) (int, any) {
	return status, object{"message": message, "errors": causes}
}

func notFound() (int, any) { return refuse(http.StatusNotFound, "Not Found") }

func (s *Server) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))

		defer s.lock()()
		s.calls[route.id]++
		var fault Fault
		if s.fault != nil {
			fault = s.fault(route.id)
		}
		for _, takeEffect := range s.late[s.served] {
			takeEffect()
		}
		s.served++
		if fault.Late > 0 {
			kept := &call{Request: r.Clone(context.WithoutCancel(r.Context())), body: body, reply: http.Header{}}
			s.late[s.served+fault.Late] = append(s.late[s.served+fault.Late], func() { s.answer(route, kept) })
		}
		var status int
		var reply any
		if fault.Status == 0 || fault.Applied {
			status, reply = s.answer(route, &call{Request: r, body: body, reply: w.Header()})
		}
		if fault.Status != 0 {
			status, reply = refuse(fault.Status, http.StatusText(fault.Status))
			for name, values := range fault.Header {
				w.Header()[http.CanonicalHeaderKey(name)] = values
			}
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Date", s.clock.now().Format(http.TimeFormat))
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func (s *Server) answer(route route, c *call) (int, any) {
	if status, message := s.auth.authorize(route.needs, c); status != 0 {
		return refuse(status, message)
	}
	if owner := c.PathValue("owner"); owner != "" && (owner != Owner || c.PathValue("repo") != Repo) {
		return notFound()
	}
	if err := validate(s.t, route.id, c.Request); err != nil {
		return refuse(http.StatusUnprocessableEntity, "Invalid request.\n\n"+err.Error())
	}
	return route.handle(c)
}

// serveGit serves fetches of the repository, which is private.
func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.calls["git"]++
	status, message := s.auth.authorize(readContents, &call{Request: r})
	s.mu.Unlock()
	if status != 0 {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, message, status)
		return
	}
	s.git.ServeHTTP(w, r)
}

// page cuts a list as GitHub does, and links to the next page.
func page[T any](c *call, all []T) []T {
	query := c.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	if size <= 0 {
		size = 30
	}
	size = min(size, 100)
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(number, 1)
	if number*size < len(all) {
		query.Set("page", strconv.Itoa(number+1))
		c.reply.Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.Path, query.Encode()))
	}
	return append([]T{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...)
}
