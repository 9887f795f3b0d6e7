package verdictcache

import (
	"github.com/kalku/action/internal/cache"
	"github.com/kalku/action/internal/protocol"
)

// Inventory is what the lead says of a project before anything is built. With a saved one, a run whose verdicts are all saved starts no worker.
type Inventory struct {
	Prepared protocol.Prepared
	Spells   []string
	Found    protocol.Sites
	// Outside is the content of all outside the tree that the tests depend on.
	Outside cache.Key
}

// Cacheable reports whether the worker could vouch for what lies outside the tree.
func (i Inventory) Cacheable() bool {
	return i.Prepared.Fingerprint != "" && i.Prepared.Uncacheable == ""
}

// ToolchainKey stands for the toolchain and the dependencies.
func (i Inventory) ToolchainKey() cache.Key { return cache.KeyOf(i.Prepared, i.Outside) }

// LoadInventory returns what was saved for the same tree and question. The caller checks its Outside.
func LoadInventory(in Inputs, question any) (Inventory, bool) {
	if !in.enabled() {
		return Inventory{}, false
	}
	return cache.Load[Inventory](in.store, inventoryKey(in, question))
}

// SaveInventory saves nothing for a worker that does not say where its dependencies lie.
func SaveInventory(in Inputs, question any, taken Inventory) {
	if in.enabled() && taken.Cacheable() && len(taken.Prepared.Outside)+len(taken.Prepared.OutsideTrees) > 0 {
		// A cache that cannot be written is named when the verdicts are saved.
		_ = in.store.Save(inventoryKey(in, question), taken)
	}
}

func inventoryKey(in Inputs, question any) cache.Key {
	return in.key(in.files, question)
}
