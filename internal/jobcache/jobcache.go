// Package jobcache keeps folders between jobs in GitHub's cache service. GitHub decides who reads an entry:
// a pull request reads its own and those of its base and the default branch, and writes only its own.
package jobcache

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	actionscache "github.com/tonistiigi/go-actions-cache"

	"github.com/kalku/action/internal/timeouts"
)

// maxBytes keeps one archive to a fifth of the space that GitHub gives a repository by default.
const maxBytes = 2 << 30

// Cache is the service, for the folders of one user. tar runs as that user, so an archive can do no more than the user's tests.
type Cache struct {
	service *actionscache.Cache
	home    string
	user    *syscall.Credential
}

// Open returns nil if the job has no cache service. A nil user is this process's own.
func Open(home string, user *syscall.Credential) (*Cache, error) {
	// The runner does not tell a container which version of the service to use. Enterprise Server has only the first.
	server := os.Getenv("GITHUB_SERVER_URL")
	url, second := os.Getenv("ACTIONS_CACHE_URL"), false
	if url == "" || server == "https://github.com" || strings.HasSuffix(server, ".ghe.com") {
		url, second = os.Getenv("ACTIONS_RESULTS_URL"), true
	}
	if url == "" {
		return nil, nil
	}
	service, err := actionscache.New(os.Getenv("ACTIONS_RUNTIME_TOKEN"), url, second, actionscache.Opt{UserAgent: "kalku", Timeout: timeouts.GitHubRequest})
	if err != nil {
		return nil, err
	}
	return &Cache{service, home, user}, nil
}

// Archive is folders that are kept together.
type Archive struct {
	// Keys are prefixes, the best first. The archive is saved under the first.
	Keys []string
	// Folders, and the one in them to leave out, start at the home. Without may be empty.
	Folders []string
	Without string
	// MinChange is the share of its bytes that must be new for it to be worth saving again.
	MinChange float64

	// restored gives the size of each file that came from the service.
	restored map[string]int64
}

// Restore unpacks the newest entry that the job may read, and reports whether there was one.
func (c *Cache) Restore(ctx context.Context, a *Archive) (found bool, err error) {
	ctx, cancel := timeouts.Within(ctx, timeouts.Download, "restoring the cache")
	defer cancel()
	entry, err := c.service.Load(ctx, a.Keys...)
	if entry == nil {
		return false, err
	}
	file, err := newTempFile()
	if err != nil {
		return false, err
	}
	defer file.Close()
	if err := entry.WriteTo(ctx, file); err != nil {
		return false, err
	}
	if err := c.tar(ctx, file, "--extract", "--delay-directory-restore"); err != nil {
		// Half of a package is worse than none.
		return false, errors.Join(err, c.remove(a.Folders))
	}
	a.restored = c.sizes(a)
	return true, nil
}

// Save adds an entry, and returns its size. That is 0 if too little has changed.
func (c *Cache) Save(ctx context.Context, a *Archive) (bytes int64, err error) {
	ctx, cancel := timeouts.Within(ctx, timeouts.Download, "saving the cache")
	defer cancel()
	var all, fresh int64
	for path, size := range c.sizes(a) {
		if all += size; a.restored[path] != size {
			fresh += size
		}
	}
	if fresh == 0 || float64(fresh) < a.MinChange*float64(all) {
		return 0, nil
	}
	file, err := newTempFile()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	present := slices.DeleteFunc(slices.Clone(a.Folders), func(folder string) bool {
		_, err := os.Lstat(filepath.Join(c.home, folder))
		return err != nil
	})
	// The POSIX format keeps the nanoseconds that build tools compare.
	if err := c.tar(ctx, file, append([]string{"--create", "--format=posix", "--anchored", "--exclude=" + a.Without, "--"}, present...)...); err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() > maxBytes {
		return 0, fmt.Errorf("it takes %d MiB, and the limit is %d", info.Size()>>20, maxBytes>>20)
	}
	// An entry cannot be replaced, so each has a key of its own.
	return info.Size(), c.service.Save(ctx, a.Keys[0]+strings.ToLower(rand.Text()), blob{file, info.Size()})
}

func (c *Cache) sizes(a *Archive) map[string]int64 {
	sizes := map[string]int64{}
	for _, folder := range a.Folders {
		_ = filepath.WalkDir(filepath.Join(c.home, folder), func(path string, entry fs.DirEntry, err error) error {
			if path == filepath.Join(c.home, a.Without) {
				return fs.SkipDir
			}
			if err == nil && !entry.IsDir() {
				if info, err := entry.Info(); err == nil {
					sizes[path] = info.Size()
				}
			}
			return nil
		})
	}
	return sizes
}

// remove follows no link out of the home, though an archive may have left one.
func (c *Cache) remove(folders []string) error {
	home, err := os.OpenRoot(c.home)
	if err != nil {
		return err
	}
	defer home.Close()
	for _, folder := range folders {
		err = errors.Join(err, home.RemoveAll(folder))
	}
	return err
}

// tar reads or writes an archive from its start.
func (c *Cache) tar(ctx context.Context, archive *os.File, args ...string) error {
	if _, err := archive.Seek(0, 0); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "tar", append([]string{"--file=-", "--use-compress-program=zstd -1 -T0"}, args...)...)
	var complaint strings.Builder
	// The user must not see this process's tokens.
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.home, []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{Credential: c.user}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = archive, archive, &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("tar: %w: %.500s", cmp.Or(context.Cause(ctx), err), &complaint)
	}
	return nil
}

// newTempFile has no name, so it goes when it is closed.
func newTempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "kalku-cache-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

type blob struct {
	*os.File
	size int64
}

func (b blob) Size() int64 { return b.size }
