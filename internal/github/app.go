package github

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	api "github.com/google/go-github/v62/github"
)

// Credentials are what GitHub hands out for an App, under the names that it gives them.
type Credentials struct {
	ID            int64  `json:"id"`
	Key           string `json:"pem"`
	WebhookSecret string `json:"webhook_secret"`
}

// CreateApp trades the code of GitHub's manifest flow for the new App's credentials and the address of its page.
func CreateApp(ctx context.Context, access Access, code string) (created Credentials, page string, err error) {
	c, err := NewClient(access)
	if err != nil {
		return Credentials{}, "", err
	}
	app, err := write(ctx, c, nil, func(ctx context.Context) (*api.AppConfig, *api.Response, error) {
		return c.api.Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	})
	return Credentials{app.GetID(), app.GetPEM(), app.GetWebhookSecret()}, app.GetHTMLURL(), err
}

// App is a GitHub App, with a client for each of its installations.
type App struct {
	ID int64

	access Access
	key    *rsa.PrivateKey
	secret []byte
	// self calls as the App, not as an installation.
	self          *Client
	installations sync.Map
}

// NewApp makes no request. access has no token: the App signs what it sends through access.Transport.
func NewApp(access Access, credentials Credentials) (*App, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(credentials.Key))
	if err != nil {
		return nil, fmt.Errorf("the App's private key is not the PEM file that GitHub gives: %w", err)
	}
	if credentials.WebhookSecret == "" {
		return nil, errors.New("the App has no webhook secret, so anyone could send it events")
	}
	a := &App{ID: credentials.ID, access: access, key: key, secret: []byte(credentials.WebhookSecret)}
	access.Transport = a.signingTransport()
	a.self, err = NewClient(access)
	return a, err
}

// signingTransport is new each time, because an installation's transport changes the one that it is given.
func (a *App) signingTransport() *ghinstallation.AppsTransport {
	transport := ghinstallation.NewAppsTransportFromPrivateKey(cmp.Or(a.access.Transport, http.DefaultTransport), a.ID, a.key)
	transport.BaseURL = a.access.APIURL
	return transport
}

// Installation always returns the same client for an installation, since GitHub's limits apply to each as a whole.
func (a *App) Installation(id int64) (*Client, error) {
	access := a.access
	access.Transport = &installationTransport{app: a, id: id}
	fresh, err := NewClient(access)
	if err != nil {
		return nil, err
	}
	fresh.sender.renewsToken = true
	kept, _ := a.installations.LoadOrStore(id, fresh)
	client, _ := kept.(*Client)
	return client, nil
}

// FetchToken returns a token that can read one repository and do nothing else.
func (a *App) FetchToken(ctx context.Context, installation, repository int64) (string, error) {
	granted, err := write(ctx, a.self, nil, func(ctx context.Context) (*api.InstallationToken, *api.Response, error) {
		return a.self.api.Apps.CreateInstallationToken(ctx, installation, &api.InstallationTokenOptions{
			RepositoryIDs: []int64{repository}, Permissions: &api.InstallationPermissions{Contents: new("read")},
		})
	})
	return granted.GetToken(), err
}

// installationTransport drops a token that GitHub has ended early, which ghinstallation would keep for an hour.
type installationTransport struct {
	app    *App
	id     int64
	signer atomic.Pointer[ghinstallation.Transport]
}

func (t *installationTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	signer := t.signer.Load()
	if signer == nil {
		signer = ghinstallation.NewFromAppsTransport(t.app.signingTransport(), t.id)
		signer.InstallationTokenOptions = &api.InstallationTokenOptions{}
		t.signer.Store(signer)
	}
	response, err := signer.RoundTrip(request)
	// A refusal to give a token is judged like any other: by its status and headers.
	if refusal, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && refusal.Response != nil {
		return refusal.Response, nil
	}
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		t.signer.Store(nil)
	}
	return response, err
}
