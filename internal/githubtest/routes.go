package githubtest

import (
	"strings"
	"testing"
)

// route serves one operation of the API description, which gives its method and path.
type route struct {
	id     string
	needs  need
	handle func(*call) (status int, reply any)
}

var (
	readPulls     = need{"pull_requests", Read}
	writePulls    = need{"pull_requests", Write}
	readChecks    = need{"checks", Read}
	writeChecks   = need{"checks", Write}
	readContents  = need{"contents", Read}
	writeContents = need{"contents", Write}
)

// routes can be called on a Server with no parts, for the ids alone.
func routes(s *Server) []route {
	return []route{
		{"apps/create-from-manifest", nobody, s.auth.convertManifest},
		{"apps/create-installation-access-token", theApp, s.auth.createToken},
		{"apps/list-webhook-deliveries", theApp, s.events.listDeliveries},
		{"apps/get-webhook-delivery", theApp, s.events.getDelivery},

		{"repos/get-collaborator-permission-level", anyToken, s.auth.getPermission},
		{"repos/compare-commits-with-basehead", readContents, s.git.compare},
		{"repos/get-content", readContents, s.git.getContent},
		{"repos/create-or-update-file-contents", writeContents, s.pulls.putContent},

		{"pulls/get", readPulls, s.pulls.withPull(s.pulls.getPull)},
		{"pulls/list-files", readPulls, s.pulls.withPull(s.pulls.listFiles)},
		{"pulls/list-review-comments", readPulls, s.pulls.withPull(s.pulls.listReviewComments)},
		{"pulls/create-review", writePulls, s.pulls.withPull(s.pulls.createReview)},
		{"pulls/create-review-comment", writePulls, s.pulls.withPull(s.pulls.createReviewComment)},
		{"pulls/create-reply-for-review-comment", writePulls, s.pulls.withPull(s.pulls.createReply)},
		{"pulls/update-review-comment", writePulls, s.pulls.updateReviewComment},
		{"issues/list-comments", readPulls, s.pulls.withPull(s.pulls.listComments)},
		{"issues/create-comment", writePulls, s.pulls.withPull(s.pulls.createComment)},
		{"issues/update-comment", writePulls, s.pulls.updateComment},

		{"checks/create", writeChecks, s.checks.createCheck},
		{"checks/update", writeChecks, s.checks.updateCheck},
		{"checks/list-for-ref", readChecks, s.checks.listChecks},
	}
}

// pattern is the route as http.ServeMux takes it. A file's path and a ref may hold slashes.
func (r route) pattern(t testing.TB) string {
	operation := operations(t)[r.id]
	path := strings.NewReplacer("{path}", "{path...}", "{basehead}", "{basehead...}").Replace(operation.Path)
	return operation.Method + " " + apiPath + path
}
