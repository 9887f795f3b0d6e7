package githubtest

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// CacheService is the cache of GitHub Actions, with the blob store behind it.
type CacheService struct {
	url string

	mu      sync.Mutex
	entries []*CacheEntry
}

// CacheEntry is one saved archive. Ref is the branch or pull request that it belongs to.
type CacheEntry struct {
	Ref, Key string
	Content  []byte
	blocks   map[string][]byte
	finished bool
}

// NewCacheService starts one that is empty.
func NewCacheService(t testing.TB) *CacheService {
	s, mux := &CacheService{}, http.NewServeMux()
	mux.HandleFunc("POST /twirp/github.actions.results.api.v1.CacheService/{method}", s.serveCall)
	mux.HandleFunc("/blobs/cache/{entry}", s.serveBlob)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// Env returns the variables that the runner gives a container in a job for this ref.
func (s *CacheService) Env(ref string) []string {
	scopes := fmt.Sprintf(`[{"Scope":%q,"Permission":3},{"Scope":"refs/heads/main","Permission":1}]`, ref)
	claims := jwt.MapClaims{"ac": scopes, "sub": ref, "nbf": 0, "exp": time.Now().Add(6 * time.Hour).Unix()}
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(WebhookSecret))
	return []string{"ACTIONS_RESULTS_URL=" + s.url + "/", "ACTIONS_RUNTIME_TOKEN=" + token}
}

// Entries returns all that were started, oldest first.
func (s *CacheService) Entries() []*CacheEntry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.entries)
}

func (s *CacheService) serveCall(w http.ResponseWriter, r *http.Request) {
	var job jwt.RegisteredClaims
	var asked struct {
		Key         string
		RestoreKeys []string `json:"restore_keys"`
		Size        int      `json:"size_bytes"`
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if _, err := jwt.ParseWithClaims(token, &job, func(*jwt.Token) (any, error) { return []byte(WebhookSecret), nil }); err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	_ = json.NewDecoder(r.Body).Decode(&asked)
	s.mu.Lock()
	defer s.mu.Unlock()
	blobURL := func(entry int) string { return fmt.Sprintf("%s/blobs/cache/%d", s.url, entry) }
	own := slices.IndexFunc(s.entries, func(e *CacheEntry) bool { return e.Ref == job.Subject && e.Key == asked.Key })
	reply := object{"ok": false}
	switch method := r.PathValue("method"); {
	case method == "CreateCacheEntry" && own < 0:
		reply = object{"ok": true, "signed_upload_url": blobURL(len(s.entries))}
		s.entries = append(s.entries, &CacheEntry{Ref: job.Subject, Key: asked.Key, blocks: map[string][]byte{}})
	case method == "FinalizeCacheEntryUpload" && own >= 0:
		s.entries[own].finished = asked.Size == len(s.entries[own].Content)
		reply["ok"] = s.entries[own].finished
	case method == "GetCacheEntryDownloadURL":
		if found := s.find([]string{job.Subject, "refs/heads/main"}, asked.RestoreKeys); found >= 0 {
			reply = object{"ok": true, "signed_download_url": blobURL(found), "matched_key": s.entries[found].Key}
		}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// find goes by ref, then by prefix, and then takes the newest.
func (s *CacheService) find(refs, prefixes []string) int {
	for _, ref := range refs {
		for _, prefix := range prefixes {
			for i, e := range slices.Backward(s.entries) {
				if e.finished && e.Ref == ref && strings.HasPrefix(e.Key, prefix) {
					return i
				}
			}
		}
	}
	return -1
}

func (s *CacheService) serveBlob(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	number, _ := strconv.Atoi(r.PathValue("entry"))
	entry := s.entries[number]
	w.Header().Set("X-Ms-Request-Id", "1")
	if r.Method == http.MethodGet {
		_, _ = w.Write(entry.Content)
		return
	}
	switch r.URL.Query().Get("comp") {
	case "block":
		entry.blocks[r.URL.Query().Get("blockid")] = body
	case "blocklist":
		var list struct{ Latest []string }
		_ = xml.Unmarshal(body, &list)
		for _, id := range list.Latest {
			entry.Content = append(entry.Content, entry.blocks[id]...)
		}
		entry.blocks = nil
	default:
		entry.Content = body
	}
	w.WriteHeader(http.StatusCreated)
}
