package action

import "testing"

func TestOnlyARefsOwnCodeWritesItsCache(t *testing.T) {
	t.Setenv("GITHUB_SHA", "own")
	for name, want := range map[string][2]bool{
		"pull_request": {true, true}, "merge_group": {true, true},
		"push": {true, false}, "schedule": {true, false}, "workflow_dispatch": {true, false},
		"pull_request_target": {}, "workflow_run": {}, "issue_comment": {}, "pull_request_review": {},
	} {
		if e := (event{name: name}); [2]bool{e.mayWriteCache("own"), e.mayWriteCache("other")} != want {
			t.Errorf("%s: want %v for its own commit and another", name, want)
		}
	}
}
