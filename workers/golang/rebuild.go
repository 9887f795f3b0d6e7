package golang

import (
	"context"
	"os"
	"path/filepath"

	"github.com/kalku/action/workers/golang/sites"
	"github.com/kalku/action/workers/golang/suite"
)

// rebuilt holds the binaries of the last wekufe that needed its own, for its further casts.
type rebuilt struct {
	key      int
	binaries map[*suite.Suite]suite.Binary
}

// rebuild compiles a suite from the patched source, or for a control from the original.
func (c *casting) rebuild(ctx context.Context, b *built) (suite.Binary, error) {
	key := c.Site.Key
	if c.Control {
		key = 0
	}
	dir := filepath.Join(c.hello.Scratch, "rebuilt")
	if c.rebuilt.binaries == nil || c.rebuilt.key != key {
		c.rebuilt = rebuilt{key, map[*suite.Suite]suite.Binary{}}
		if err := os.RemoveAll(dir); err != nil {
			return suite.Binary{}, err
		}
	}
	if binary, ok := c.rebuilt.binaries[b.Suite]; ok {
		return binary, nil
	}
	if err := c.announce(false); err != nil {
		return suite.Binary{}, err
	}

	changed := map[string][]byte{}
	if !c.Control {
		source, err := os.ReadFile(filepath.Join(c.hello.Tree, c.Site.File))
		if err != nil {
			return suite.Binary{}, err
		}
		changed[c.Site.File] = sites.Patch(source, c.Site)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return suite.Binary{}, err
	}
	_, binaries, err := c.compile(ctx, dir, []*suite.Suite{b.Suite}, changed)
	if err != nil {
		return suite.Binary{}, err
	}
	c.rebuilt.binaries[b.Suite] = binaries[b.Suite]
	return binaries[b.Suite], nil
}
