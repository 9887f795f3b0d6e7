package git

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ErrFetch is in the error when the remote did not give what was asked for.
var ErrFetch = errors.New("cannot fetch")

// Remote is where missing commits come from. Token may be empty.
type Remote struct {
	URL, Token string
}

// Authorize has git send the token to this remote alone, in place of any credentials it has.
func (remote Remote) Authorize(caller Caller) Caller {
	if remote.Token == "" {
		return caller
	}
	header := "http." + remote.URL + ".extraHeader"
	credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + remote.Token))
	return caller.WithConfig("credential.helper", "", header, "", header, "Authorization: Basic "+credentials)
}

// depths are tried in turn until a merge base is certain. To git the last one means all history.
var depths = []int{32, 512, math.MaxInt32}

// Fetch makes sure that the commits, given by their full ids, are present with all their files.
func (r *Repo) Fetch(ctx context.Context, remote Remote, commits ...string) error {
	var missing []string
	for _, commit := range commits {
		found, err := resolve(ctx, r.store, commit)
		if err != nil {
			return err
		}
		if found == "" || (r.partial && !r.fetched[commit]) {
			missing = append(missing, commit)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if err := r.fetch(ctx, remote, 1, missing...); err != nil {
		return err
	}
	for _, commit := range missing {
		r.fetched[commit] = true
	}
	return nil
}

// FetchRef fetches a branch, tag or commit by the name that the remote has for it, and returns the commit.
func (r *Repo) FetchRef(ctx context.Context, remote Remote, name string) (string, error) {
	const ours = "refs/kalku/fetched"
	if err := r.fetch(ctx, remote, 1, "+"+name+":"+ours); err != nil {
		return "", err
	}
	return r.store.Text(ctx, "rev-parse", "--verify", ours+"^{commit}")
}

// MergeBase returns the commit where two histories part, fetching as much of them as that takes.
// It is "" when they have nothing in common.
func (r *Repo) MergeBase(ctx context.Context, remote Remote, a, b string) (string, error) {
	if err := r.Fetch(ctx, remote, a, b); err != nil {
		return "", err
	}
	for _, depth := range depths {
		cut, err := r.cutShort(ctx, a, b)
		if err != nil {
			return "", err
		}
		if !cut {
			break
		}
		if err := r.fetch(ctx, remote, depth, a, b); err != nil {
			return "", err
		}
	}
	return r.mergeBase(ctx, a, b)
}

func (r *Repo) mergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := r.store.Text(ctx, "merge-base", a, b)
	if SaidNo(err) {
		return "", nil
	}
	return base, err
}

// cutShort reports whether a shallow clone ends among the commits that only one of a and b has.
// A merge base found in such a history may be too old.
func (r *Repo) cutShort(ctx context.Context, a, b string) (bool, error) {
	shallow, err := os.ReadFile(filepath.Join(r.private, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	apart, err := r.store.Text(ctx, "rev-list", a+"..."+b)
	return slices.ContainsFunc(strings.Fields(string(shallow)), func(end string) bool { return strings.Contains(apart, end) }), err
}

func (r *Repo) fetch(ctx context.Context, remote Remote, depth int, wanted ...string) error {
	// The user's own config applies here, for the sake of proxies and certificates.
	g := remote.Authorize(r.checkout).WithEnv("GIT_DIR="+r.private).WithConfig("gc.auto", "0", "maintenance.auto", "false", "protocol.version", "2")
	// Unpacking would touch those of the checkout's objects that arrive again.
	g = g.WithConfig("fetch.unpackLimit", "1")
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--depth=" + strconv.Itoa(depth)}
	if r.partial {
		// Otherwise the server leaves out the files of every commit that the checkout claims to have.
		args = append(args, "--refetch")
		// git would check that the commits of the checkout's own refs are whole, which they need not be.
		g = g.WithConfig("core.alternateRefsPrefixes", "refs/kalku/none")
	}
	if _, err := g.Text(ctx, slices.Concat(args, []string{"--", remote.URL}, wanted)...); err != nil {
		return fmt.Errorf("%w from %s: %w", ErrFetch, remote.URL, err)
	}
	return nil
}
