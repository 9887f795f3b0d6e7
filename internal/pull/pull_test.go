package pull_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/pull"
	"github.com/kalku/action/internal/report"
)

type files = gittest.Files

const token = "the job's token"

func numbered(name string, n int) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, "var %s%d = \"é\" >= %d\n", name, i, i)
	}
	return text.String()
}

func line(n int) diffscope.Lines {
	return diffscope.Lines{Ranges: []diffscope.Range{{First: n, Last: n}}}
}

// proposal is a pull request on a private server.
type proposal struct {
	*gittest.Repo
	remote     git.Remote
	fork, head string
}

func propose(t *testing.T, base, change files) proposal {
	t.Helper()
	p := proposal{Repo: gittest.New(t)}
	p.remote = git.Remote{URL: p.Serve(token) + "/octo/shop", Token: token}
	p.fork = p.Commit(base)
	p.Git("switch", "--quiet", "--create", "work")
	p.head = p.Commit(change)
	p.Git("switch", "--quiet", "main")
	return p
}

func (p proposal) source(checkout *gittest.Repo) pull.Source {
	return pull.Source{Root: checkout.Root, Dir: ".", Remote: p.remote, Head: p.head, Base: "refs/heads/main", Advice: pull.Advice{MissingBase: "fetch more"}}
}

func open(t *testing.T, source pull.Source) *pull.Pull {
	t.Helper()
	change, err := pull.Open(t.Context(), source, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(change.Close)
	return change
}

func finished(t *testing.T, change *pull.Pull, r report.Report) report.Report {
	t.Helper()
	r.Scope = change.Request.Scope
	r.Conclude()
	change.Finish(t.Context(), &r)
	return r
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// comparisonOn is the span of >= on a line of a file.
func comparisonOn(content string, line int) report.Span {
	lines := strings.SplitAfter(content, "\n")
	before, _, _ := strings.Cut(lines[line-1], ">=")
	start := report.Position{Line: line, Col: len([]rune(before)) + 1, Byte: len(strings.Join(lines[:line-1], "") + before)}
	return report.Span{Start: start, End: report.Position{Line: line, Col: start.Col + 2, Byte: start.Byte + 2}}
}

func TestOnlyTheChangesOwnLinesAreTakenAndFindingsLandInTheHead(t *testing.T) {
	edited := strings.Replace(numbered("a", 20), ">= 10", ">= 0", 1)
	p := propose(t, files{"a.go": numbered("a", 20), "b.go": numbered("b", 3)}, files{"a.go": edited, "new.go": numbered("n", 1)})
	p.Git("mv", "a.go", "renamed.go")
	tip := p.Commit(files{"renamed.go": numbered("top", 5) + numbered("a", 20), "b.go": numbered("c", 3)})
	merge := p.Merge("work")

	for name, options := range map[string][]string{"bare": nil, "partial": {"--filter=blob:none"}} {
		t.Run(name, func(t *testing.T) {
			checkout := p.Checkout(merge, options...)
			// What an earlier step wrote is no part of the change.
			checkout.Write(files{"b.go": numbered("built", 3), "built.go": numbered("built", 1)})
			before := checkout.Snapshot()
			change := open(t, p.source(checkout))
			want(t, "scope", change.Request.Changed, diffscope.Scope{"renamed.go": line(15), "new.go": line(1)})
			want(t, "commits", change.Request.Scope, report.Scope{Kind: report.ScopeDiff, BaseRef: "main", Base: tip, Head: p.head})

			r := finished(t, change, report.Report{Wekufe: []report.Wekufe{
				{File: "new.go", Span: comparisonOn(numbered("n", 1), 1)},
				{File: "renamed.go", Span: comparisonOn(numbered("top", 5)+edited, 15)},
			}})
			want(t, "unmoved", r.Wekufe[0].HeadSpan, &r.Wekufe[0].Span)
			want(t, "moved", r.Wekufe[1].Place(), comparisonOn(edited, 10))
			want(t, "file", r.Wekufe[1].PlaceFile(), "a.go")

			inSource := report.Loosened{Waivers: []string{"a waiver in a comment"}}
			r = finished(t, change, report.Report{Loosened: inSource, Unmeasured: []report.Unmeasured{{File: "renamed.go", Lines: [][2]int{{15, 16}}}}})
			want(t, "unmeasured", r.Unmeasured, []report.Unmeasured{{File: "a.go", Lines: [][2]int{{10, 11}}}})
			want(t, "what the engine listed", r.Loosened, inSource)
			if checkout.Snapshot() != before {
				t.Error("the checkout was written to")
			}
		})
	}
}

func TestACheckoutOfTheHeadIsDeepenedToTheMergeBase(t *testing.T) {
	p := propose(t, files{"a.go": numbered("a", 2)}, files{"a.go": numbered("a", 3)})
	for range 40 {
		p.Git("commit", "--quiet", "--allow-empty", "--message=more")
	}
	p.Commit(files{"b.go": numbered("b", 1), ".kalku.toml": "[score]\nthreshold = 0.9\n"})
	checkout := p.Checkout(p.head)
	// A fork's branch may have the base's name.
	checkout.Git("switch", "--quiet", "--create", "main")

	change := open(t, p.source(checkout))
	want(t, "scope", change.Request.Changed, diffscope.Scope{"a.go": line(3)})
	want(t, "base", change.Request.Scope.Base, p.fork)
	want(t, "the base branch's gate", change.Request.Config.Score.Threshold, new(0.9))
	r := finished(t, change, report.Report{Wekufe: []report.Wekufe{{File: "a.go"}}})
	want(t, "loosened", r.Loosened, report.Loosened{})
	want(t, "head span", r.Wekufe[0].HeadSpan, nil)
}

func TestAPartialCloneOfAllHistoryGetsTheFilesOfTheMergeBase(t *testing.T) {
	p := propose(t, files{"a.go": numbered("a", 1)}, files{"a.go": numbered("a", 2)})
	p.Commit(files{"a.go": numbered("b", 1)})
	p.Git("switch", "--quiet", "work")
	p.head = p.Commit(files{"a.go": numbered("a", 3)})
	change := open(t, p.source(p.Checkout(p.head, "--filter=blob:none", "--depth=99")))
	want(t, "scope", change.Request.Changed, diffscope.Scope{"a.go": {Ranges: []diffscope.Range{{First: 2, Last: 3}}}})
}

func TestAHugeChangeComesFromGit(t *testing.T) {
	kalkutest.SkipIfShort(t)
	many := files{}
	for i := range 350 {
		many[fmt.Sprintf("f%d.go", i)] = numbered("v", 72)
	}
	p := propose(t, files{"README": "x"}, many)
	want(t, "files", len(open(t, p.source(p.Checkout(p.Merge("work")))).Request.Changed), len(many))
}

func TestAMissingBaseIsNeverAnEmptyDiff(t *testing.T) {
	p := propose(t, files{"a.go": numbered("a", 2)}, files{"a.go": numbered("a", 3)})
	merged, atBase := p.source(p.Checkout(p.Merge("work"))), p.source(p.Checkout(p.fork))
	refused, misnamed := merged, merged
	refused.Remote.Token = "another token"
	misnamed.Base, misnamed.ForceBase = "mian", true

	for words, source := range map[string]pull.Source{"its history; fetch more": refused, "lacks the base mian": misnamed, "neither the change's head": atBase} {
		if _, err := pull.Open(t.Context(), source, nil); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("error %v, want one with %q", err, words)
		}
	}

	atBase.Head = ""
	if r := finished(t, open(t, atBase), report.Report{}); !strings.Contains(r.Empty, "nothing to compare") {
		t.Errorf("the base itself: %q", r.Empty)
	}
}

func TestAFullCloneNeedsNoRemote(t *testing.T) {
	p := propose(t, files{"a.go": numbered("a", 2)}, files{"a.go": numbered("a", 3)})
	p.Git("update-ref", "refs/remotes/origin/main", p.Commit(nil))
	p.Git("switch", "--quiet", "work")
	p.remote.Token = ""
	want(t, "scope", open(t, p.source(p.Repo)).Request.Changed, diffscope.Scope{"a.go": line(3)})
}

func TestTheBaseTravelsWithTheRequestAndATestsEditLandsInTheHead(t *testing.T) {
	whole := numbered("a", 20)
	cut := strings.Replace(whole, "var a10 = \"é\" >= 10\n", "", 1)
	p := propose(t, files{"a_test.go": whole}, files{"a_test.go": cut, "new.go": numbered("n", 1)})
	p.Commit(files{"a_test.go": numbered("top", 5) + whole})
	change := open(t, p.source(p.Checkout(p.Merge("work"))))
	want(t, "past", change.Request.Past, diffscope.Past{
		Added: []string{"new.go"},
		Files: map[string]diffscope.PastFile{
			"a_test.go": {Content: []byte(numbered("top", 5) + whole), Now: "a_test.go", Edits: []diffscope.LineEdit{{Was: 15, Now: 15}}},
		},
	})

	lost := report.Wekufe{File: "new.go", Outcome: report.Survived, Weakened: true, WasKilledBy: &report.EditedTest{Test: "TestA", File: "a_test.go", Line: 15}}
	want(t, "line", finished(t, change, report.Report{Wekufe: []report.Wekufe{lost}}).Wekufe[0].WasKilledBy.Line, 10)
}

func TestASparseCheckoutThatLacksChangedSourceIsRefused(t *testing.T) {
	p := propose(t, files{"shop/a.go": "a\n"}, files{"shop/a.go": "b\n", "billing/b.go": "c\n"})
	checkout := p.Checkout(p.Merge("work"))
	checkout.Git("sparse-checkout", "set", "shop")
	source, languages := p.source(checkout), []language.Language{{Extensions: []string{".go"}}}
	if _, err := pull.Open(t.Context(), source, languages); !strings.Contains(fmt.Sprint(err), "lacks changed source: billing/b.go") {
		t.Errorf("got %v", err)
	}
	source.Dir = "shop"
	change, err := pull.Open(t.Context(), source, languages)
	if err != nil {
		t.Fatal(err)
	}
	defer change.Close()
	want(t, "the base", change.Request.Scope.BaseRef, "main")
}
