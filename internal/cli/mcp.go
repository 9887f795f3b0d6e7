package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/version"
)

const agentInstructions = format.Introduction + ` A change that no test noticed shows a missing test.
Call run; for each finding write the test that its hint asks for, leaving the source as it is; then call cast with its id.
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
	server *mcp.Server
	// alive ends with the command, and takes a running tool with it.
	alive context.Context
	busy  sync.Mutex
}

func addTool[In, Out any](box *toolbox, name, description string, do func(context.Context, In) (Out, error)) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}}
	mcp.AddTool(box.server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		box.busy.Lock()
		defer box.busy.Unlock()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(box.alive, cancel)()
		out, err := do(ctx, in)
		return nil, out, err
	})
}

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve run, show, cast and propose-equivalent to a coding agent, on standard input and output",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			server := mcp.NewServer(&mcp.Implementation{Name: "kalku", Version: version.String()}, &mcp.ServerOptions{Instructions: agentInstructions})
			box := &toolbox{server: server, alive: cmd.Context()}
			a.session = engine.NewSession(a.languages)
			a.addTools(box)
			err := server.Run(cmd.Context(), &mcp.IOTransport{Reader: io.NopCloser(a.In), Writer: keptOpen{format.VisibleWriter(a.Out)}})
			// A tool that was cut short is still cleaning up.
			box.busy.Lock()
			defer box.busy.Unlock()
			if cmd.Context().Err() != nil {
				err = nil
			}
			return errors.Join(err, a.session.Close())
		},
	}
}

func (a *app) addTools(box *toolbox) {
	addTool(box, "run", "Try small defects against the project's tests, and return those that no test noticed.", a.runTool)
	addTool(box, "show", "Return one finding with its source, its hint and the tests that reach it.",
		func(ctx context.Context, in idArgument) (format.Brief, error) {
			w, err := a.recall(ctx, in.ID)
			if err != nil {
				return format.Brief{}, err
			}
			return format.BriefOf(w.run, w.Wekufe), nil
		})
	addTool(box, "cast", "Try one finding again: does a test now fail with the change, and pass without it?",
		func(ctx context.Context, in idArgument) (castResult, error) {
			w, err := a.cast(ctx, in.ID)
			if err != nil {
				return castResult{}, err
			}
			return w.result(), nil
		})
	addTool(box, "propose_equivalent", "Suggest that no test could catch a finding. "+afterProposing,
		func(ctx context.Context, in proposalArguments) (proposalResult, error) {
			line, err := a.propose(ctx, in.ID, in.Reason)
			return proposalResult{line, afterProposing}, err
		})
}

func (a *app) runTool(ctx context.Context, in runArguments) (runResult, error) {
	request, err := a.request(ctx)
	if err == nil {
		err = a.applyScope(ctx, scopeFlags{all: in.All, since: in.Since, paths: in.Paths}, &request)
	}
	if err != nil {
		return runResult{}, fmt.Errorf("could not measure: %w", err)
	}
	request.Budget = time.Duration(in.Budget) * time.Second
	r := a.measure(ctx, request)
	a.remember(request, r)
	findings := format.Briefs(r)
	shown := min(len(findings), cmp.Or(int(in.MaxFindings), defaultFindings))
	return runResult{findings[:shown], len(findings) - shown, format.SummaryOf(r)}, nil
}

// keptOpen leaves the closing of standard output to the process's end.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
