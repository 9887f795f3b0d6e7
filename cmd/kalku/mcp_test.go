//go:build linux || darwin

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kalku/action/internal/cli/local"
	"github.com/kalku/action/internal/gittest"
	"github.com/kalku/action/internal/kalkutest"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/report/format"
	"github.com/kalku/action/internal/waiver"
)

const limitTest = `package shop

import "testing"

func TestLimit(t *testing.T) {
	if Shipping(Order{Total: 5000}) != 0 {
		t.Error("an order of exactly 50.00 pays for shipping")
	}
}
`

type arguments = map[string]any

func call[Result any](t *testing.T, session *mcp.ClientSession, tool string, with arguments) (result Result) {
	t.Helper()
	reply, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: with})
	must(t, err)
	text := reply.Content[0].(*mcp.TextContent).Text
	if reply.IsError {
		t.Fatalf("%s: %s", tool, text)
	}
	must(t, json.Unmarshal([]byte(text), &result))
	return result
}

func TestAnAgentGoesFromSurvivorToNewTestToKill(t *testing.T) {
	kalkutest.SkipIfShort(t)
	repo := shop(t)
	repo.Commit(gittest.Files{".kalku.toml": "run.spells = ['compare', 'connect']"})
	cmd, _ := kalku(t, repo, "mcp")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	must(t, err)
	defer func() { must(t, session.Close()) }()
	type run struct {
		Findings []format.Brief
		Summary  format.Summary
	}
	type cast struct {
		Killed  bool
		Finding format.Brief
	}

	if unchanged := call[run](t, session, "run", arguments{}); unchanged.Summary.Exit != report.ExitPass || len(unchanged.Findings) > 0 {
		t.Errorf("with no change: %+v", unchanged)
	}
	first := call[run](t, session, "run", arguments{"all": true})
	if len(first.Findings) != 1 || first.Findings[0].Original != ">=" || first.Summary.Exit != report.ExitGated {
		t.Fatalf("got %+v", first)
	}
	id := arguments{"id": first.Findings[0].ID}
	shown := call[format.Brief](t, session, "show", id)
	if !strings.Contains(shown.Hint, "both sides are equal") || !slices.Contains(shown.Context, "  24  \t\treturn 0") {
		t.Errorf("got %+v", shown)
	}

	call[struct{}](t, session, "propose_equivalent", arguments{"id": shown.ID, "reason": "I would rather not"})
	if proposed, err := os.ReadFile(filepath.Join(repo.Root, waiver.ProposedFile)); err != nil || !strings.HasSuffix(string(proposed), "# I would rather not\n") {
		t.Errorf("the proposal is %q (%v)", proposed, err)
	}
	if again := call[cast](t, session, "cast", id); again.Killed || again.Finding.Type != "survived" {
		t.Errorf("a proposal changed the outcome: %+v", again)
	}

	if offer := call[local.Suggestion](t, session, "suggest", id); offer.Test == nil || offer.Written || offer.Witness.Changed != "499" {
		t.Errorf("got %+v", offer)
	}

	repo.Write(gittest.Files{"limit_test.go": limitTest})
	if last := call[cast](t, session, "cast", id); !last.Killed || !strings.Contains(last.Finding.KilledBy, "TestLimit") {
		t.Errorf("got %+v", last)
	}

	refusal, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "show", Arguments: arguments{"id": "none"}})
	if err != nil || !refusal.IsError {
		t.Errorf("a bad id gave %+v, %v", refusal, err)
	}
}
