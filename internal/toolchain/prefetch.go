package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/engine/discover"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

// prefetch downloads through the sandbox's relay, if there is one, what the projects' tools cannot reach from there.
// After a failure the tool tries by itself, and its error is the one to show.
func prefetch(ctx context.Context, root string, projects []*discover.Project, tools language.Toolchain, say func(string)) {
	relay := os.Getenv(language.RelayEnv)
	if relay == "" || tools.Prefetch == nil {
		return
	}
	for _, project := range projects {
		for path, url := range tools.Prefetch(filepath.Join(root, project.Dir)) {
			if err := download(ctx, relay+"/"+strings.Replace(url, "://", "/", 1), path); err != nil {
				say(fmt.Sprintf("cannot download %s: %v", url, err))
			}
		}
	}
}

func download(ctx context.Context, url, path string) error {
	ctx, cancel := timeouts.Within(ctx, timeouts.Download, "the download")
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.Create(path + ".download")
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, response.Body)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
