package jobcache_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/jobcache"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// job has an empty home.
type job struct {
	*testing.T
	cache   *jobcache.Cache
	home    string
	archive *jobcache.Archive
}

func newJob(t *testing.T, service *githubtest.CacheService, ref string) job {
	if testing.Short() {
		t.Skip("needs GNU tar and zstd")
	}
	for _, variable := range service.Env(ref) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	// On github.com a container also gets the address of the first version, which no longer answers.
	t.Setenv("GITHUB_SERVER_URL", "https://github.com")
	t.Setenv("ACTIONS_CACHE_URL", "closed:")
	home := t.TempDir()
	cache, err := jobcache.Open(home, nil)
	must(t, err)
	return job{t, cache, home, &jobcache.Archive{Keys: []string{"k-"}, Folders: []string{"kept", "absent"}, Without: "kept/not", MinChange: 0.1}}
}

func (j job) write(name, content string) {
	must(j.T, os.MkdirAll(filepath.Dir(filepath.Join(j.home, name)), 0o755))
	must(j.T, os.WriteFile(filepath.Join(j.home, name), []byte(content), 0o644))
}

func (j job) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(j.home, name))
	return string(content)
}

func (j job) restore(want bool) job {
	j.Helper()
	if found, err := j.cache.Restore(j.Context(), j.archive); found != want || err != nil {
		j.Fatalf("restored: %t, %v", found, err)
	}
	return j
}

func (j job) save(want bool) {
	j.Helper()
	if size, err := j.cache.Save(j.Context(), j.archive); (size > 0) != want || err != nil {
		j.Fatalf("saved %d bytes: %v", size, err)
	}
}

// large takes more than one block of the upload.
func large() string {
	content := make([]byte, 3<<20)
	_, _ = rand.Read(content)
	return string(content)
}

func TestFoldersLastFromJobToJobAndAreSavedOnlyWhenWorthIt(t *testing.T) {
	service, content := githubtest.NewCacheService(t), large()
	main := newJob(t, service, "refs/heads/main").restore(false)
	main.save(false)
	main.write("kept/é a/package", content)
	main.write("kept/not/this", "left out")
	main.write("credentials", "secret")
	main.save(true)

	pull := newJob(t, service, "refs/pull/1/merge").restore(true)
	if pull.read("kept/é a/package") != content || pull.read("kept/not/this")+pull.read("credentials") != "" {
		t.Error("the pull request got other files than were to be kept")
	}
	pull.write("kept/small", "a little")
	pull.save(false)
	pull.write("kept/large", content)
	pull.save(true)
	if newJob(t, service, "refs/pull/1/merge").restore(true).read("kept/small") != "a little" {
		t.Error("the pull request did not get its own entry")
	}
}

func TestADamagedEntryLeavesNothingBehind(t *testing.T) {
	service := githubtest.NewCacheService(t)
	first := newJob(t, service, "refs/heads/main")
	first.write("kept/package", large())
	first.save(true)
	entry := service.Entries()[0]
	entry.Content = entry.Content[:len(entry.Content)/2]

	second := newJob(t, service, "refs/heads/main")
	if found, err := second.cache.Restore(t.Context(), second.archive); found || err == nil || second.read("kept/package") != "" {
		t.Errorf("restored: %t, %v", found, err)
	}
}
