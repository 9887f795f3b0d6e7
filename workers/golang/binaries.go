package golang

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/kalku/action/internal/protocol"
	"github.com/kalku/action/workers/golang/inject"
	"github.com/kalku/action/workers/golang/inject/calls"
	"github.com/kalku/action/workers/golang/sites"
	"github.com/kalku/action/workers/golang/suite"
)

// binaries holds the test binaries of one worker, and builds those that it lacks.
// Each method calls compiling before it starts a compiler.
type binaries struct {
	builder suite.Builder
	scratch string
	lead    bool

	schemata, originals, recorders map[*builtSuite]suite.Binary
	// patches are the builds of the wekufe whose key is patchedKey. They are kept for its further casts.
	patches    map[patchKind]suite.Binary
	patchedKey int
}

type patchKind struct {
	suite      *builtSuite
	skipProbes bool
}

func newBinaries(builder suite.Builder, hello protocol.Hello) *binaries {
	return &binaries{
		builder: builder, scratch: hello.Scratch, lead: hello.Lead,
		schemata: map[*builtSuite]suite.Binary{}, originals: map[*builtSuite]suite.Binary{}, recorders: map[*builtSuite]suite.Binary{},
	}
}

// schema returns a link to the lead's binary, or this worker's own build of it where the path of the tree matters.
func (b *binaries) schema(ctx context.Context, s *builtSuite, compiling func() error) (suite.Binary, error) {
	return once(b.schemata, s, func() (suite.Binary, error) {
		dir, err := os.MkdirTemp(b.scratch, "suite")
		if err != nil {
			return suite.Binary{}, err
		}
		if b.lead || !s.UsesSourcePath {
			return b.builder.Link(dir, s.Binary, s.Overlay)
		}
		if err := compiling(); err != nil {
			return suite.Binary{}, err
		}
		built, err := b.builder.Build(ctx, dir, []*suite.Suite{s.Suite}, s.Overlay)
		return built[s.Suite], err
	})
}

// original returns a build of the source as it is, with no probe.
func (b *binaries) original(ctx context.Context, s *builtSuite, compiling func() error) (suite.Binary, error) {
	return once(b.originals, s, func() (suite.Binary, error) { return b.compile(ctx, b.scratch, s, nil, compiling) })
}

// recording returns a build of the schema that also records calls. It is apart, since recording moves arguments to the heap.
func (b *binaries) recording(ctx context.Context, s *builtSuite, compiling func() error) (suite.Binary, error) {
	return once(b.recorders, s, func() (suite.Binary, error) {
		changed, err := s.Recording.Read()
		if err != nil {
			return suite.Binary{}, err
		}
		changed[path.Join(s.Dir, "kalku_varies_test.go")] = fmt.Appendf(nil,
			"package %s\n\nimport (\n\t_kt \"testing\"\n\t_kr %q\n)\n\nfunc %s(*_kt.T) { _kr.Vary() }\n",
			s.Package, inject.Recorder(s.Workspace.Host.Path), calls.VaryingTest)
		return b.compile(ctx, b.scratch, s, changed, compiling)
	})
}

// patched returns a build of the source with one wekufe written into it.
func (b *binaries) patched(ctx context.Context, kind patchKind, site protocol.Site, compiling func() error) (suite.Binary, error) {
	dir := filepath.Join(b.scratch, "patched")
	if b.patchedKey != site.Key {
		if err := os.RemoveAll(dir); err != nil {
			return suite.Binary{}, err
		}
		b.patches, b.patchedKey = map[patchKind]suite.Binary{}, site.Key
	}
	return once(b.patches, kind, func() (binary suite.Binary, err error) {
		changed := map[string][]byte{}
		if kind.skipProbes {
			if changed, err = kind.suite.SkipProbes.Read(); err != nil {
				return binary, err
			}
		}
		source, err := os.ReadFile(filepath.Join(b.builder.Tool.Tree, site.File))
		if err != nil {
			return binary, err
		}
		changed[site.File] = sites.Patch(source, site)
		return b.compile(ctx, dir, kind.suite, changed, compiling)
	})
}

func (b *binaries) compile(ctx context.Context, dir string, s *builtSuite, changed map[string][]byte, compiling func() error) (suite.Binary, error) {
	if err := compiling(); err != nil {
		return suite.Binary{}, err
	}
	_, built, err := b.builder.Compile(ctx, dir, []*suite.Suite{s.Suite}, changed)
	return built[s.Suite], err
}

// once keeps only a build that has ended well, so one that was aborted is never run.
func once[Key comparable](known map[Key]suite.Binary, key Key, build func() (suite.Binary, error)) (suite.Binary, error) {
	if binary, ok := known[key]; ok {
		return binary, nil
	}
	binary, err := build()
	if err == nil {
		known[key] = binary
	}
	return binary, err
}
