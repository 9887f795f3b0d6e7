// Package mcp offers runs and findings to a coding agent over the Model Context Protocol.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalku/action/internal/analysis"
	"github.com/kalku/action/internal/cli/local"
	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/version"
)

const agentInstructions = format.Introduction + ` A change that no test noticed shows a missing test.
Call run; for each finding call suggest, or write the test that its witness or hint asks for, leaving the source as it is; then call cast with its id.
If no test could ever tell the change from the original, call propose_equivalent and tell the user.`

// defaultFindings keeps the answer to a large run within an agent's context.
const defaultFindings = 20

type runArguments struct {
	All         bool     `json:"all,omitempty" jsonschema:"take every line; with no scope, the lines that differ from the default branch are taken"`
	Since       string   `json:"since,omitempty" jsonschema:"take the lines that differ from the merge base with this git ref"`
	Paths       []string `json:"paths,omitempty" jsonschema:"take these files or folders"`
	Budget      uint16   `json:"budget_seconds,omitempty" jsonschema:"stop after this long"`
	MaxFindings uint16   `json:"max_findings,omitempty" jsonschema:"the most findings to return; 20 by default"`
}

type runResult struct {
	Findings []format.Brief `json:"findings" jsonschema:"the most telling first"`
	LeftOut  int            `json:"left_out" jsonschema:"how many findings max_findings left out"`
	Summary  format.Summary `json:"summary"`
}

type idArgument struct {
	ID string `json:"id" jsonschema:"a finding's id"`
}

type suggestArguments struct {
	idArgument
	Write bool `json:"write,omitempty" jsonschema:"add the test to the project, as a new file"`
}

type proposalArguments struct {
	idArgument
	Reason string `json:"reason" jsonschema:"why no test could tell the changed code from the original"`
}

type proposalResult struct {
	Line string `json:"line"`
	Note string `json:"note"`
}

// toolbox runs one tool at a time: two runs side by side would starve each other's tests.
type toolbox struct {
	server *sdk.Server
	// alive ends when the server does, which cancels the tool that is running.
	alive context.Context
	busy  sync.Mutex
}

func addTool[In, Out any](box *toolbox, name, description string, do func(context.Context, In) (Out, error)) {
	tool := &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false)}}
	sdk.AddTool(box.server, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, Out, error) {
		box.busy.Lock()
		defer box.busy.Unlock()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(box.alive, cancel)()
		out, err := do(ctx, in)
		return nil, out, err
	})
}

// Serve answers one agent until its input or ctx ends. It keeps workers warm between runs.
func Serve(ctx context.Context, runner local.Runner, in io.Reader, out io.Writer) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "kalku", Version: version.String()}, &sdk.ServerOptions{Instructions: agentInstructions})
	box := &toolbox{server: server, alive: ctx}
	runner.Session = engine.NewSession(runner.Languages, analysis.All...)
	addTools(box, &runner)
	err := server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: keptOpen{format.VisibleWriter(out)}})
	// A tool that was cut short is still cleaning up.
	box.busy.Lock()
	defer box.busy.Unlock()
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, runner.Session.Close())
}

func addTools(box *toolbox, runner *local.Runner) {
	addTool(box, "run", "Try small defects against the project's tests, and return those that no test noticed.",
		func(ctx context.Context, in runArguments) (runResult, error) { return run(ctx, runner, in) })
	addTool(box, "show", "Return one finding with its source, its hint and the tests that reach it.",
		func(ctx context.Context, in idArgument) (format.Brief, error) {
			w, err := runner.Find(ctx, in.ID)
			if err != nil {
				return format.Brief{}, err
			}
			return format.BriefOf(w.Run, w.Wekufe), nil
		})
	addTool(box, "cast", "Try one finding again: does a test now fail with the change, and pass without it?",
		func(ctx context.Context, in idArgument) (local.CastResult, error) {
			w, err := runner.Cast(ctx, in.ID)
			if err != nil {
				return local.CastResult{}, err
			}
			return w.Result(), nil
		})
	addTool(box, "suggest", "Return a test that passes now and catches one finding, if kalku can write one. It pins today's behaviour, so check it.",
		func(ctx context.Context, in suggestArguments) (local.Suggestion, error) {
			return runner.Suggest(ctx, in.ID, in.Write)
		})
	addTool(box, "propose_equivalent", "Suggest that no test could catch a finding. "+local.AfterProposing,
		func(ctx context.Context, in proposalArguments) (proposalResult, error) {
			line, err := runner.Propose(ctx, in.ID, in.Reason)
			return proposalResult{line, local.AfterProposing}, err
		})
}

func run(ctx context.Context, runner *local.Runner, in runArguments) (runResult, error) {
	request, err := runner.Request(ctx)
	if err == nil {
		err = runner.Narrow(ctx, &request, local.Scope{All: in.All, Since: in.Since, Paths: in.Paths})
	}
	if err != nil {
		return runResult{}, fmt.Errorf("could not measure: %w", err)
	}
	request.Budget = time.Duration(in.Budget) * time.Second
	r := runner.Measure(ctx, request)
	runner.Remember(request, r)
	findings := format.Briefs(r)
	shown := min(len(findings), cmp.Or(int(in.MaxFindings), defaultFindings))
	return runResult{findings[:shown], len(findings) - shown, format.SummaryOf(r)}, nil
}

// keptOpen leaves the closing of standard output to the process's end.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
