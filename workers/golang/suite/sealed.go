package suite

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
)

// RunSealed runs one test of a binary behind a command that forbids it any effect, and returns what it printed.
// The process gets no record, since it could not write to one.
func (r Runner) RunSealed(ctx context.Context, s *Suite, binary Binary, sealed []string, test string, env ...string) []byte {
	words := slices.Concat(sealed, []string{binary.Path}, r.Args, []string{"-test.run=^" + test + "$", "-test.skip="})
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir = filepath.Join(r.Tool.Tree, s.Dir)
	command.Env = append(command.Environ(), env...)
	output := &transcript{}
	command.Stdout, command.WaitDelay = output, outputDelay
	_ = command.Run() // Made-up arguments may well crash it, and what it printed until then still holds.
	return []byte(output.String())
}
