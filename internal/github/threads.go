package github

import (
	"context"
	"fmt"
	"strconv"
)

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

// ThreadNodes gives each thread's GraphQL id by the REST id of its first comment.
func (p Pull) ThreadNodes(ctx context.Context) (map[int64]string, error) {
	nodes := map[int64]string{}
	variables := map[string]any{"owner": p.repo.owner, "repo": p.repo.name, "number": p.number}
	for {
		var data struct {
			Repository struct {
				PullRequest struct{ ReviewThreads threadsPage }
			}
		}
		if err := p.repo.client.graphQL(ctx, threadsQuery, variables, &data); err != nil {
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

// SetResolved resolves or reopens the thread with this GraphQL id.
func (p Pull) SetResolved(ctx context.Context, node string, resolved bool) error {
	mutation := "unresolveReviewThread"
	if resolved {
		mutation = "resolveReviewThread"
	}
	query := fmt.Sprintf(`mutation($thread: ID!) { %s(input: {threadId: $thread}) { clientMutationId } }`, mutation)
	return p.repo.client.graphQL(ctx, query, map[string]any{"thread": node}, nil)
}
