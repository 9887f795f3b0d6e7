package pull

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/git"
)

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func (p *Pull) findCommits(ctx context.Context, source Source) (err error) {
	missing := func(base string, err error) error {
		return fmt.Errorf("the checkout lacks the base %s or its history%s\n%w", base, clause(source.Advice.MissingBase), err)
	}
	if p.checkedOut, err = p.repo.Resolve(ctx, "HEAD"); err != nil {
		return err
	}
	if p.checkedOut == "" {
		return errors.New("no commit is checked out" + clause(source.Advice.NoCheckout))
	}
	parents, err := p.repo.Parents(ctx, p.checkedOut)
	if err != nil {
		return err
	}
	p.head, p.baseRef = p.checkedOut, git.ShortRef(source.Base)
	if source.Head != "" && source.Head != p.checkedOut {
		// Any other checkout would give a diff that is not the change's, and often an empty one.
		if len(parents) != 2 || parents[1] != source.Head {
			return fmt.Errorf("the checkout is at %.12s, which is neither the change's head %.12s nor its merge commit%s",
				p.checkedOut, source.Head, clause(source.Advice.WrongCheckout))
		}
		p.head = source.Head
		if err := p.repo.Fetch(ctx, source.Remote, parents...); err != nil {
			return missing(parents[0], err)
		}
		if !source.ForceBase {
			source.Base = parents[0]
		}
	}

	if p.base, err = p.fetchBase(ctx, source, source.Base); err != nil && source.Fallback != "" {
		p.warnings = append(p.warnings, fmt.Sprintf("the base %s could not be fetched, so %s stands in for it", source.Base, source.Fallback))
		p.baseRef = git.ShortRef(source.Fallback)
		p.base, err = p.fetchBase(ctx, source, source.Fallback)
	}
	if err != nil {
		return missing(source.Base, err)
	}
	if slices.Contains(parents, p.base) {
		p.start = p.base
	} else if p.start, err = p.repo.MergeBase(ctx, source.Remote, p.base, p.checkedOut); err != nil {
		return missing(source.Base, err)
	}
	if p.start == "" {
		return fmt.Errorf("the checkout has no commit in common with the base %s; name another base", source.Base)
	}
	// A partial clone can have the commit without its files.
	if err := p.repo.Fetch(ctx, source.Remote, p.start); err != nil {
		return missing(p.start, err)
	}
	// A sparse checkout lacks its own files outside its folders. A commit that only the job has cannot be fetched,
	// and then the diff says if it needed any of them.
	_ = p.repo.Fetch(ctx, source.Remote, p.checkedOut)
	return nil
}

// fetchBase returns the commit of a base. It asks the remote first: a local branch of the same name may be old, or be a fork's own.
func (p *Pull) fetchBase(ctx context.Context, source Source, base string) (string, error) {
	if commitID.MatchString(base) {
		return base, p.repo.Fetch(ctx, source.Remote, base)
	}
	name := strings.TrimPrefix(base, "origin/")
	commit, fetchErr := p.repo.FetchRef(ctx, source.Remote, name)
	if fetchErr == nil {
		return commit, nil
	}
	local := []string{"refs/remotes/origin/" + strings.TrimPrefix(name, "refs/heads/")}
	if source.ForceBase {
		local = append(local, base)
	}
	for _, name := range local {
		if commit, err := p.repo.Resolve(ctx, name); commit != "" || err != nil {
			return commit, err
		}
	}
	return "", fetchErr
}

// clause joins advice to the end of an error's message.
func clause(advice string) string {
	if advice == "" {
		return ""
	}
	return "; " + advice
}
