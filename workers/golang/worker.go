package golang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/project"
	"github.com/kalku/action/workers/golang/sites"
	"github.com/kalku/action/workers/golang/suite"
)

// worker is the state of one conversation with kalku. Each request sets some fields for the next.
type worker struct {
	conn     *protocol.Conn
	hello    protocol.Hello
	settings settings
	// gowork is the user's GOWORK.
	gowork string

	// analysis is only the lead's, and only until it has built.
	analysis *analysis
	plan     *plan
	runner   suite.Runner
	binaries *binaries
	// coverage is the adopted baseline, and incoming the one that kalku is sending.
	coverage, incoming *coverage
	// needPlain holds the ids of the tests that the lead's first baseline found to need a plain build.
	needPlain map[string]bool
}

func (w *worker) greet(_ context.Context, hello protocol.Hello) (protocol.Ready, error) {
	if hello.Version != protocol.Version {
		return protocol.Ready{}, fmt.Errorf("the Go worker speaks protocol version %d, not %d", protocol.Version, hello.Version)
	}
	w.hello, w.settings, w.gowork = hello, hello.Settings, os.Getenv("GOWORK")
	if w.gowork == "auto" {
		w.gowork = ""
	}
	ready := protocol.Ready{
		Version: protocol.Version, Language: "go", Spells: sites.Spells,
		Capabilities: []string{
			protocol.TypeReset, protocol.TypeReload, protocol.TypeUpdate, protocol.TypeAdopt, protocol.TypePlain, protocol.TypeWitness,
			protocol.CanSkip, protocol.CanTogether,
		},
	}
	if w.gowork == "off" {
		return ready, nil
	}
	// The file that it names leads to the user's checkout. The lead puts a copy of that file at the root of the tree.
	return ready, os.Unsetenv("GOWORK")
}

func (w *worker) tool() project.Tool {
	return project.Tool{Tree: w.hello.Tree, Flags: w.settings.buildFlags()}
}

// prepare also serves an update. A worker that does not lead has nothing to do until build.
func (w *worker) prepare(ctx context.Context, req protocol.Prepare) (protocol.Prepared, error) {
	*w = worker{conn: w.conn, hello: w.hello, settings: w.settings, gowork: w.gowork}
	if !w.hello.Lead {
		return protocol.Prepared{}, nil
	}
	external, err := project.Relocate(w.hello.Tree, w.hello.Origin, w.gowork, w.hello.Manifests)
	if err != nil {
		return protocol.Prepared{}, err
	}
	// Nearly all that type-checking allocates stays alive, so collecting it is wasted work.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	p, err := project.Load(ctx, w.tool(), w.hello.Manifests, req.Files)
	if err != nil {
		return protocol.Prepared{}, err
	}
	for _, refusal := range p.Unusable {
		note := fmt.Sprintf("leaving out the tests of the module in %s, which needs go mod tidy or go mod vendor", refusal.Dir)
		if err := w.conn.Send(protocol.TypeProgress, protocol.Note{Message: note}); err != nil {
			return protocol.Prepared{}, err
		}
	}
	w.analysis = &analysis{project: p}
	return protocol.Prepared{
		Toolchain:    describe(p.Toolchain),
		Fingerprint:  p.Dependencies.Fingerprint(p.Toolchain),
		Outside:      append(p.Toolchain.Files(), external.Files...),
		OutsideTrees: p.Dependencies.FoldersOutside(w.hello.Tree, external.Modules),
	}, nil
}

func (w *worker) build(ctx context.Context, req protocol.Build) (_ struct{}, err error) {
	w.plan, w.coverage, w.incoming, w.needPlain = &plan{}, nil, newCoverage(), nil
	if w.hello.Lead {
		w.plan.Toolchain = w.analysis.project.Toolchain
	} else if err := w.plan.load(w.hello.Shared); err != nil {
		return struct{}{}, err
	}
	goflags := w.plan.Toolchain.Flags
	w.runner = suite.Runner{Builder: suite.Builder{Tool: w.tool(), Toolchain: w.plan.Toolchain}}
	w.binaries = newBinaries(w.runner.Builder, w.hello)
	if !w.settings.usesSanitizer(goflags) {
		w.runner.MemoryLimit = uint64(w.hello.MemoryLimitMB) << 20
	}
	if w.runner.Args, err = w.settings.testArgs(goflags); err != nil {
		return struct{}{}, err
	}
	if w.hello.Lead {
		if w.plan, err = buildSchema(ctx, w.analysis, w.runner.Builder, w.hello.Shared, req); err != nil {
			return struct{}{}, err
		}
		w.analysis = nil
		go debug.FreeOSMemory()
		err = w.plan.save(w.hello.Shared)
	}
	w.runner.Programs = w.plan.Programs
	return struct{}{}, err
}

func (w *worker) baseline(ctx context.Context, req protocol.RunBaseline) (protocol.Baseline, error) {
	b := &baseline{plan: w.plan, runner: w.runner, binaries: w.binaries, repeated: w.needPlain != nil, skip: map[string]bool{}}
	if !b.repeated {
		w.needPlain = map[string]bool{}
	}
	b.needPlain = w.needPlain
	for _, id := range req.Skip {
		b.skip[id] = true
	}
	err := b.run(ctx, w.sendSuite)
	reply := protocol.Baseline{Traced: !b.untraced}
	if w.plan.LostUnits {
		reply.Uncacheable = "the compiler refused the probes that tell which functions a test enters"
	}
	return reply, err
}

func (w *worker) sendSuite(described protocol.Suite, tests []protocol.Test) error {
	err := w.conn.Send(protocol.TypeSuite, described)
	for _, test := range tests {
		err = cmp.Or(err, w.conn.Send(protocol.TypeTest, test))
	}
	return err
}

// adopt puts the suites and tests that kalku has just sent in the place of any earlier ones.
func (w *worker) adopt() error {
	w.coverage, w.incoming = w.incoming, newCoverage()
	return w.coverage.err
}

func (w *worker) cast(ctx context.Context, req protocol.Cast) (protocol.Result, error) {
	if w.coverage == nil {
		return protocol.Result{}, errors.New("the Go worker got a cast before it adopted a baseline")
	}
	c := &casting{Cast: req, conn: w.conn, plan: w.plan, coverage: w.coverage, runner: w.runner, binaries: w.binaries}
	return c.run(ctx)
}

func (w *worker) plain(_ context.Context, req protocol.AskPlain) (protocol.Plain, error) {
	if w.plan == nil {
		return protocol.Plain{}, errors.New("the Go worker was asked for its plain commands before it had built")
	}
	return plainCommands(w.plan, w.runner, w.hello.Scratch, req)
}
