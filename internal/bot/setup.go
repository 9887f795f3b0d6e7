//go:build linux

package bot

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/kalku/action/internal/github"
)

// findApp takes the App from the settings or the data directory, or else waits for a person to create one.
func findApp(ctx context.Context, s settings, transport http.RoundTripper, routes *http.ServeMux, log *slog.Logger) (*github.App, error) {
	access := github.Access{APIURL: s.apiURL, Transport: transport, Pace: s.pace}
	if s.appID != 0 {
		key, err := os.ReadFile(s.keyFile)
		if err != nil {
			return nil, fmt.Errorf("--private-key-file: %w", err)
		}
		return github.NewApp(access, github.Credentials{ID: s.appID, Key: string(key), WebhookSecret: s.webhookSecret})
	}
	path := filepath.Join(s.dataDir, "app.json")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		flow := &setup{settings: s, log: log, state: rand.Text(), path: path, done: make(chan struct{})}
		if err := flow.await(ctx, routes); err != nil {
			return nil, err
		}
	}
	var saved github.Credentials
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &saved)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the App's credentials from %s: %w", path, err)
	}
	return github.NewApp(access, saved)
}

// setup is GitHub's manifest flow. Its pages need the secret state, which is only in the log, and work once.
type setup struct {
	settings
	log         *slog.Logger
	state, path string

	mu   sync.Mutex
	done chan struct{}
}

// await has no time limit: it waits for a person, and a signal ends it.
func (s *setup) await(ctx context.Context, routes *http.ServeMux) error {
	if s.publicURL == "" {
		return errors.New("there is no App yet; give --public-url to create one, or --app-id, --private-key-file and --webhook-secret")
	}
	routes.HandleFunc("GET /setup", s.guarded(s.offer))
	routes.HandleFunc("GET /setup/done", s.guarded(s.convert))
	s.log.Warn("open this address to create the App", "url", s.publicURL+"/setup?state="+s.state)
	select {
	case <-s.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *setup) guarded(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		select {
		case <-s.done:
			http.NotFound(w, r)
		default:
			if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(s.state)) != 1 {
				http.Error(w, "Use the address in the bot's log.", http.StatusForbidden)
				return
			}
			handle(w, r)
		}
	}
}

var setupPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Set up kalku</title>
<h1>Set up kalku</h1>
<p>GitHub will ask you to name the App, and then where to install it.</p>
<form method="post" action="{{.Action}}">
<input type="hidden" name="manifest" value="{{.Manifest}}">
<button>Create the GitHub App</button>
</form>
`))

func (s *setup) offer(w http.ResponseWriter, _ *http.Request) {
	manifest, _ := json.Marshal(map[string]any{
		"name": "kalku", "url": s.publicURL, "description": "Mutation testing for pull requests", "public": false,
		"hook_attributes": map[string]string{"url": s.publicURL + "/webhook"},
		"redirect_url":    s.publicURL + "/setup/done",
		"default_permissions": map[string]string{
			"checks": "write", "pull_requests": "write", "contents": "write", "issues": "read", "merge_queues": "read", "metadata": "read",
		},
		"default_events": subscribed,
	})
	owner := ""
	if s.organization != "" {
		owner = "/organizations/" + url.PathEscape(s.organization)
	}
	_ = setupPage.Execute(w, map[string]string{"Action": s.githubURL + owner + "/settings/apps/new?state=" + s.state, "Manifest": string(manifest)})
}

func (s *setup) convert(w http.ResponseWriter, r *http.Request) {
	page, err := s.save(r.Context(), r.URL.Query().Get("code"))
	if err != nil {
		s.log.Error("setup failed", "error", err)
		http.Error(w, "Setup failed; the bot's log says why.", http.StatusBadGateway)
		return
	}
	close(s.done)
	http.Redirect(w, r, page+"/installations/new", http.StatusSeeOther)
}

// save trades the code for the App's credentials, and returns the App's page.
func (s *setup) save(ctx context.Context, code string) (string, error) {
	created, page, err := github.CreateApp(ctx, github.Access{APIURL: s.apiURL}, code)
	if err != nil {
		return "", err
	}
	content, _ := json.MarshalIndent(created, "", "  ")
	return page, os.WriteFile(s.path, content, 0o600)
}
