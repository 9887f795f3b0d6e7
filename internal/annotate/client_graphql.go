package annotate

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
)

type graphQLError struct{ Type, Message string }

func (e *graphQLError) Error() string { return "GitHub's GraphQL API: " + e.Message }

func (c *Client) graphQL(ctx context.Context, query string, variables map[string]any, data any) error {
	request, err := c.API.NewRequest(http.MethodPost, c.graphQLURL, map[string]any{"query": query, "variables": variables})
	if err != nil {
		return err
	}
	reply := struct {
		Data   any
		Errors []*graphQLError
	}{Data: data}
	if _, err := c.API.Do(ctx, request, &reply); err != nil {
		return err
	}
	if len(reply.Errors) > 0 {
		return reply.Errors[0]
	}
	return nil
}

// self is the author of this client's comments. REST's /user does not answer an App or a workflow.
func (c *Client) self(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.login != "" {
		return c.login, nil
	}
	var data struct{ Viewer struct{ Login string } }
	err := c.graphQL(ctx, `query { viewer { login } }`, map[string]any{}, &data)
	c.login = data.Viewer.Login
	return c.login, err
}

const threadsQuery = `query($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { id comments(first: 1) { nodes { fullDatabaseId } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}`

type threadsPage struct {
	Nodes []struct {
		ID       string
		Comments struct {
			Nodes []struct{ FullDatabaseID string }
		}
	}
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// threadNodes gives each thread's GraphQL id by the REST id of its first comment.
func (c *Client) threadNodes(ctx context.Context, pull Pull) (map[int64]string, error) {
	nodes := map[int64]string{}
	variables := map[string]any{"owner": pull.Owner, "repo": pull.Repo, "number": pull.Number}
	for {
		var data struct {
			Repository struct {
				PullRequest struct{ ReviewThreads threadsPage }
			}
		}
		if err := c.graphQL(ctx, threadsQuery, variables, &data); err != nil {
			return nil, err
		}
		page := data.Repository.PullRequest.ReviewThreads
		for _, thread := range page.Nodes {
			for _, first := range thread.Comments.Nodes {
				id, _ := strconv.ParseInt(first.FullDatabaseID, 10, 64)
				nodes[id] = thread.ID
			}
		}
		if !page.PageInfo.HasNextPage {
			return nodes, nil
		}
		variables["after"] = page.PageInfo.EndCursor
	}
}

func (c *Client) setResolved(ctx context.Context, node string, resolved bool) error {
	mutation := "unresolveReviewThread"
	if resolved {
		mutation = "resolveReviewThread"
	}
	query := fmt.Sprintf(`mutation($thread: ID!) { %s(input: {threadId: $thread}) { clientMutationId } }`, mutation)
	return c.graphQL(ctx, query, map[string]any{"thread": node}, nil)
}
