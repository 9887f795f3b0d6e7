//go:build linux

package bot

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	"github.com/google/go-github/v62/github"

	"github.com/kalku/action/internal/annotate"
)

// credentials are what GitHub hands out for an App.
type credentials struct {
	ID            int64  `json:"id"`
	Key           string `json:"pem"`
	WebhookSecret string `json:"webhook_secret"`
}

// app is the GitHub App's identity, and a client for each of its installations.
type app struct {
	id     int64
	secret []byte
	key    *rsa.PrivateKey
	// self calls as the App, not as an installation.
	self *annotate.Client

	apiURL    string
	pace      time.Duration
	transport http.RoundTripper
	clients   sync.Map
}

func (b *bot) newApp(c credentials) (*app, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(c.Key))
	if err != nil {
		return nil, fmt.Errorf("the App's private key is not the PEM file that GitHub gives: %w", err)
	}
	if c.WebhookSecret == "" {
		return nil, errors.New("the App has no webhook secret, so anyone could send it events")
	}
	a := &app{id: c.ID, secret: []byte(c.WebhookSecret), key: key, apiURL: b.apiURL, pace: b.pace, transport: b.metrics.countRequests()}
	a.self, err = a.newClient(a.asApp())
	return a, err
}

func (a *app) newClient(transport http.RoundTripper) (*annotate.Client, error) {
	return annotate.NewClient(annotate.Access{APIURL: a.apiURL, Transport: transport, Pace: a.pace})
}

// asApp makes a new transport each time, because an installation's transport writes to the one it is given.
func (a *app) asApp() *ghinstallation.AppsTransport {
	transport := ghinstallation.NewAppsTransportFromPrivateKey(a.transport, a.id, a.key)
	transport.BaseURL = a.apiURL
	return transport
}

// client is one for each installation, since GitHub's limits are too.
func (a *app) client(repo repository) (*annotate.Client, error) {
	fresh, err := a.newClient(&installationTransport{app: a, id: repo.Installation})
	if err != nil {
		return nil, err
	}
	kept, _ := a.clients.LoadOrStore(repo.Installation, fresh)
	client, _ := kept.(*annotate.Client)
	return client, nil
}

// fetchToken can read one repository and do nothing else.
func (a *app) fetchToken(ctx context.Context, repo repository) (token string, err error) {
	err = a.self.Persist(ctx, func() error {
		granted, _, err := a.self.API.Apps.CreateInstallationToken(ctx, repo.Installation, &github.InstallationTokenOptions{
			RepositoryIDs: []int64{repo.ID}, Permissions: &github.InstallationPermissions{Contents: new("read")},
		})
		token = granted.GetToken()
		return err
	})
	return token, err
}

// installationTransport replaces a token that GitHub has ended early, which ghinstallation would keep for an hour.
type installationTransport struct {
	app    *app
	id     int64
	signer atomic.Pointer[ghinstallation.Transport]
}

func (t *installationTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.send(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	_ = response.Body.Close()
	t.signer.Store(nil)
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.send(request)
}

func (t *installationTransport) send(request *http.Request) (*http.Response, error) {
	signer := t.signer.Load()
	if signer == nil {
		signer = ghinstallation.NewFromAppsTransport(t.app.asApp(), t.id)
		signer.InstallationTokenOptions = &github.InstallationTokenOptions{}
		t.signer.Store(signer)
	}
	response, err := signer.RoundTrip(request)
	// A refusal to give a token is judged like any other: by its status and headers.
	if refusal, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && refusal.Response != nil {
		return refusal.Response, nil
	}
	return response, err
}
