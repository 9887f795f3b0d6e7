package githubtest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// threadsPerPage is below GitHub's 100, so that small tests page too.
const threadsPerPage = 3

// graphQL knows the three things that REST cannot do. It tells them by name and parses no query.
type graphQL struct{ pulls *pulls }

func (g graphQL) answer(c *call) (int, any) {
	var request struct {
		Query     string
		Variables struct {
			Number                     int
			Owner, Repo, After, Thread string
		}
	}
	c.decode(&request)
	switch query, variables := request.Query, request.Variables; {
	case strings.HasPrefix(query, "mutation") && strings.Contains(query, "resolveReviewThread"):
		return http.StatusOK, g.resolve(c.caller, variables.Thread, !strings.Contains(query, "unresolveReviewThread"))
	case strings.Contains(query, "reviewThreads") && variables.Owner == Owner && variables.Repo == Repo:
		return http.StatusOK, object{"data": listThreads(g.pulls.all[variables.Number-1], variables.After)}
	case strings.Contains(query, "viewer"):
		return http.StatusOK, object{"data": object{"viewer": object{"login": c.caller.login}}}
	}
	return http.StatusOK, graphQLError("UNKNOWN", "This query is not simulated")
}

func graphQLError(kind, message string) object {
	return object{"errors": []object{{"type": kind, "message": message}}}
}

func (t *Thread) nodeID() string { return fmt.Sprintf("PRRT_%d", t.ID) }

func listThreads(p *pull, after string) object {
	start, _ := strconv.Atoi(after)
	end := min(start+threadsPerPage, len(p.threads))
	nodes := []object{}
	for _, thread := range p.threads[start:end] {
		first := object{"fullDatabaseId": strconv.FormatInt(thread.ID, 10)}
		nodes = append(nodes, object{"id": thread.nodeID(), "comments": object{"nodes": []object{first}}})
	}
	threads := object{"nodes": nodes, "pageInfo": object{"hasNextPage": end < len(p.threads), "endCursor": strconv.Itoa(end)}}
	return object{"repository": object{"pullRequest": object{"reviewThreads": threads}}}
}

func (g graphQL) resolve(caller *grant, nodeID string, resolved bool) object {
	if !caller.permissions.allow(writeContents) {
		return graphQLError("FORBIDDEN", "Resource not accessible by integration")
	}
	for _, p := range g.pulls.all {
		for _, thread := range p.threads {
			if thread.nodeID() == nodeID {
				thread.Resolved = resolved
				return object{"data": object{}}
			}
		}
	}
	return graphQLError("NOT_FOUND", "Could not resolve to a node with the global id of "+nodeID)
}
