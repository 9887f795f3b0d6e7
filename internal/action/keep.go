package action

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"time"

	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/engine/verdictcache"
	"github.com/kalku/action/internal/jobcache"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/version"
)

// ownCache is kalku's cache directory in the home of the tests' user.
const ownCache = ".cache/kalku"

// keeper keeps the container's caches between jobs. Nothing that goes wrong in it changes the gate.
type keeper struct {
	*jobcache.Cache
	say func(string)
	// archives are by what the log calls them. The first is large and seldom changes, and the second is the opposite.
	archives []namedArchive
}

type namedArchive struct {
	name string
	*jobcache.Archive
}

// restoreCaches returns nil if the job has no cache service.
func restoreCaches(ctx context.Context, user *testUser, request engine.Request, languages []language.Language, say func(string)) *keeper {
	service, err := jobcache.Open(user.home, user.user)
	if err != nil {
		say("nothing is kept between jobs: " + err.Error())
	}
	if service == nil {
		return nil
	}
	// The prebuilt workers tell the variants of the image apart. Starting anew each month drops what is no longer used.
	workers, _ := filepath.Glob(filepath.Join(os.Getenv(language.PrebuiltEnv), "*", "worker-*"))
	identity := cache.KeyOf(version.String(), runtime.GOARCH, workers, request.Root, path.Clean(request.Dir))
	key := fmt.Sprintf("kalku-%s-%x-", time.Now().UTC().Format("2006-01"), identity[:8])
	shard, verdicts := request.Scope.Shard, verdictcache.Store(ownCache).Dir
	const minChange = 0.05
	k := &keeper{service, say, []namedArchive{
		{"dependencies and builds", &jobcache.Archive{
			Keys: []string{key + "tools-"}, Folders: append(keptFolders(languages), ownCache), Without: verdicts, MinChange: minChange,
		}},
		{"verdicts", &jobcache.Archive{
			Keys: []string{fmt.Sprintf("%sverdicts-%dof%d-", key, shard.Index, shard.Count), key + "verdicts-"}, Folders: []string{verdicts},
		}},
	}}
	for _, a := range k.archives {
		if found, err := k.Restore(ctx, a.Archive); err != nil {
			say(fmt.Sprintf("cannot restore the %s of an earlier job: %v", a.name, err))
		} else if found {
			say("restored the " + a.name + " of an earlier job")
		}
	}
	return k
}

func (k *keeper) save(ctx context.Context) {
	for _, a := range k.archives {
		if size, err := k.Save(ctx, a.Archive); err != nil {
			k.say(fmt.Sprintf("cannot save the %s for later jobs: %v", a.name, err))
		} else if size > 0 {
			k.say(fmt.Sprintf("saved the %s for later jobs (%.1f MB)", a.name, float64(size)/1e6))
		}
	}
}

func keptFolders(languages []language.Language) (folders []string) {
	for _, known := range languages {
		folders = append(folders, known.Toolchain.Kept...)
	}
	return folders
}
