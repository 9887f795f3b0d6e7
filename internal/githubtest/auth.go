package githubtest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// The App that is installed on the repository.
const (
	AppID          = 77
	AppLogin       = "kalku[bot]"
	WebhookSecret  = "what the App and GitHub share"
	InstallationID = 555
)

// Permissions gives a level for each of an App's or a workflow's permissions.
type Permissions map[string]string

// The levels of a permission.
const (
	Read  = "read"
	Write = "write"
)

type need struct{ permission, level string }

var (
	nobody   = need{}
	theApp   = need{permission: "a JWT"}
	anyToken = need{permission: "metadata"}
)

func (p Permissions) allow(n need) bool {
	return n == anyToken || p[n.permission] == Write || p[n.permission] == n.level
}

type grant struct {
	login       string
	permissions Permissions
	expires     time.Time
}

// auth is the App, its installation, and the tokens that were given out.
type auth struct {
	url       string
	clock     *clock
	tokens    map[string]*grant
	installed Permissions
	// manifests holds the codes that can still be traded for the App's credentials.
	manifests map[string]bool
}

var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// AppKey is the App's private key as GitHub hands it out.
func AppKey() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())})
}

func (a *auth) issue(login string, permissions Permissions) string {
	token := "ghs_" + rand.Text()
	a.tokens[token] = &grant{login, permissions, a.clock.now().Add(time.Hour)}
	return token
}

func (a *auth) authorize(needs need, c *call) (status int, message string) {
	_, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	if _, password, ok := c.BasicAuth(); ok {
		token = password
	}
	switch needs {
	case nobody:
		return 0, ""
	case theApp:
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil },
			jwt.WithValidMethods([]string{"RS256"}))
		if err != nil || claims.Issuer != strconv.Itoa(AppID) {
			return http.StatusUnauthorized, "A JSON web token could not be decoded"
		}
		return 0, ""
	}
	c.caller = a.tokens[token]
	switch {
	case c.caller == nil || a.clock.now().After(c.caller.expires):
		return http.StatusUnauthorized, "Bad credentials"
	case !c.caller.permissions.allow(needs):
		return http.StatusForbidden, "Resource not accessible by integration"
	}
	return 0, ""
}

func (a *auth) createToken(c *call) (int, any) {
	if c.number("installation_id") != InstallationID {
		return notFound()
	}
	var asked struct{ Permissions Permissions }
	c.decode(&asked)
	for permission, level := range asked.Permissions {
		if !a.installed.allow(need{permission, level}) {
			return refuse(http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
		}
	}
	if asked.Permissions == nil {
		asked.Permissions = a.installed
	}
	token := a.issue(AppLogin, asked.Permissions)
	return http.StatusCreated, object{"token": token, "expires_at": a.tokens[token].expires, "permissions": asked.Permissions}
}

func (a *auth) getPermission(c *call) (int, any) {
	if c.PathValue("username") == Maintainer {
		return http.StatusOK, object{"permission": Write, "role_name": "maintain"}
	}
	return http.StatusOK, object{"permission": Read, "role_name": Read}
}

// registerApp is the page where a person confirms a manifest. The App gets the manifest's permissions.
func (a *auth) registerApp(w http.ResponseWriter, r *http.Request) {
	var manifest struct {
		URL         string      `json:"url"`
		RedirectURL string      `json:"redirect_url"`
		Permissions Permissions `json:"default_permissions"`
	}
	if err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &manifest); err != nil || manifest.URL == "" {
		http.Error(w, "Invalid GitHub App configuration", http.StatusUnprocessableEntity)
		return
	}
	code := rand.Text()
	a.manifests[code], a.installed = true, manifest.Permissions
	query := url.Values{"code": {code}, "state": {r.URL.Query().Get("state")}}
	http.Redirect(w, r, manifest.RedirectURL+"?"+query.Encode(), http.StatusFound)
}

func (a *auth) convertManifest(c *call) (int, any) {
	if !a.manifests[c.PathValue("code")] {
		return notFound()
	}
	delete(a.manifests, c.PathValue("code"))
	return http.StatusCreated, object{
		"id": AppID, "slug": "kalku", "html_url": a.url + "/github-apps/kalku",
		"pem": string(AppKey()), "webhook_secret": WebhookSecret,
	}
}
