package github

import (
	"context"
	"errors"
	"fmt"

	api "github.com/google/go-github/v62/github"
)

// Repo is a repository, as one client sees it.
type Repo struct {
	client      *Client
	owner, name string
}

// Repo makes no request.
func (c *Client) Repo(owner, name string) Repo { return Repo{c, owner, name} }

// MayWrite reports whether a user has write access.
func (r Repo) MayWrite(ctx context.Context, login string) (bool, error) {
	level, _, err := read(ctx, r.client, func(ctx context.Context) (*api.RepositoryPermissionLevel, *api.Response, error) {
		return r.client.api.Repositories.GetPermissionLevel(ctx, r.owner, r.name, login)
	})
	if NotFound(err) {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

// ErrUnreadable says that a path is a folder, or a file whose content the API does not give.
var ErrUnreadable = errors.New("not a file that GitHub's API can read")

// File is a file on a branch. One that does not exist yet has no content.
type File struct {
	Branch, Path, Content string
	// blob is the version that was read. GitHub refuses a commit if the file has changed since.
	blob *string
}

// Exists reports whether the branch had the file, even an empty one.
func (f File) Exists() bool { return f.blob != nil }

// File reads a file at the tip of a branch.
func (r Repo) File(ctx context.Context, branch, path string) (File, error) {
	found, _, err := read(ctx, r.client, func(ctx context.Context) (*api.RepositoryContent, *api.Response, error) {
		options := &api.RepositoryContentGetOptions{Ref: "refs/heads/" + branch}
		file, _, response, err := r.client.api.Repositories.GetContents(ctx, r.owner, r.name, path, options)
		return file, response, err
	})
	file := File{Branch: branch, Path: path}
	switch {
	case NotFound(err):
		return file, nil
	case err != nil:
		return file, err
	case found == nil:
		return file, fmt.Errorf("%s is %w", path, ErrUnreadable)
	}
	file.blob = found.SHA
	if file.Content, err = found.GetContent(); err != nil {
		return file, fmt.Errorf("%s is %w: %w", path, ErrUnreadable, err)
	}
	return file, nil
}

// Commit commits a file that File returned, with the content that the caller has given it since.
func (r Repo) Commit(ctx context.Context, file File, message string) error {
	committed := func() (bool, error) {
		now, err := r.File(ctx, file.Branch, file.Path)
		return now.Content == file.Content, err
	}
	_, err := write(ctx, r.client, committed, func(ctx context.Context) (*api.RepositoryContentResponse, *api.Response, error) {
		return r.client.api.Repositories.UpdateFile(ctx, r.owner, r.name, file.Path, &api.RepositoryContentFileOptions{
			Message: &message, Content: []byte(file.Content), SHA: file.blob, Branch: &file.Branch,
		})
	})
	return err
}
