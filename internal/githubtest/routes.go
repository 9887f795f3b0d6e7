package githubtest

import (
	"strings"
	"testing"
)

// route serves one operation of the API description, which gives its method and path.
type route struct {
	id     string
	needs  need
	handle func(*Server, *call) (status int, reply any)
}

var (
	readPulls     = need{"pull_requests", Read}
	writePulls    = need{"pull_requests", Write}
	readChecks    = need{"checks", Read}
	writeChecks   = need{"checks", Write}
	readContents  = need{"contents", Read}
	writeContents = need{"contents", Write}
)

var routes = []route{
	{"apps/create-from-manifest", nobody, (*Server).convertManifest},
	{"apps/create-installation-access-token", theApp, (*Server).createToken},
	{"apps/list-webhook-deliveries", theApp, (*Server).listDeliveries},
	{"apps/get-webhook-delivery", theApp, (*Server).getDelivery},

	{"repos/get-collaborator-permission-level", anyToken, (*Server).getPermission},
	{"repos/compare-commits-with-basehead", readContents, (*Server).compare},
	{"repos/get-content", readContents, (*Server).getContent},
	{"repos/create-or-update-file-contents", writeContents, (*Server).putContent},

	{"pulls/get", readPulls, withPull((*Server).getPull)},
	{"pulls/list-files", readPulls, withPull((*Server).listFiles)},
	{"pulls/list-review-comments", readPulls, withPull((*Server).listReviewComments)},
	{"pulls/create-review", writePulls, withPull((*Server).createReview)},
	{"pulls/create-review-comment", writePulls, withPull((*Server).createReviewComment)},
	{"pulls/create-reply-for-review-comment", writePulls, withPull((*Server).createReply)},
	{"pulls/update-review-comment", writePulls, (*Server).updateReviewComment},
	{"issues/list-comments", readPulls, withPull((*Server).listComments)},
	{"issues/create-comment", writePulls, withPull((*Server).createComment)},
	{"issues/update-comment", writePulls, (*Server).updateComment},

	{"checks/create", writeChecks, (*Server).createCheck},
	{"checks/update", writeChecks, (*Server).updateCheck},
	{"checks/list-for-ref", readChecks, (*Server).listChecks},
}

// pattern is the route as http.ServeMux takes it. A file's path and a ref may hold slashes.
func (r route) pattern(t testing.TB) string {
	operation := operations(t)[r.id]
	path := strings.NewReplacer("{path}", "{path...}", "{basehead}", "{basehead...}").Replace(operation.Path)
	return operation.Method + " " + apiPath + path
}
