package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kalku/action/internal/report"
)

const shardCount = 4

func (b *bench) shards(ctx context.Context) error {
	dir, err := b.warmCopy(ctx, "shards")
	if err != nil {
		return err
	}
	whole, err := b.complete(ctx, dir, "--all", "--no-cache")
	if err != nil {
		return err
	}
	var parts []*report.Report
	var casting []int64
	for i := range shardCount {
		part, err := b.complete(ctx, dir, "--all", "--no-cache", fmt.Sprintf("--shard=%d/%d", i+1, shardCount))
		if err != nil {
			return err
		}
		parts, casting = append(parts, part.Report), append(casting, part.Timing.Cast)
	}
	merged, err := report.Merge(parts)
	if err != nil {
		return err
	}
	same := func(a, b report.Wekufe) bool { return a.ID == b.ID && a.Outcome == b.Outcome }
	if !slices.EqualFunc(merged.Wekufe, whole.Wekufe, same) || merged.Exit != whole.Exit {
		return errors.New("the merged shards differ from the whole run")
	}
	least, most := slices.Min(casting), slices.Max(casting)
	fmt.Fprintf(b.out, "merged, all %d outcomes are the whole run's; casting took %v ms, the longest %.0f%% over the shortest\n",
		len(whole.Wekufe), casting, 100*float64(most-least)/float64(least))
	return nil
}
