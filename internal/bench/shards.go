package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kalku/action/internal/report"
)

const shardCount = 4

func compareShards(ctx context.Context, b *bench) error {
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
	least, most := slices.Min(casting), slices.Max(casting)
	fmt.Fprintf(b.out, "casting took %v ms, the longest %.0f%% over the shortest\n", casting, 100*float64(most-least)/float64(least))
	outcomes := map[string]report.Outcome{}
	for _, w := range merged.Wekufe {
		outcomes[w.ID] = w.Outcome
	}
	for _, w := range whole.Wekufe {
		if outcomes[w.ID] != w.Outcome {
			err = errors.Join(err, fmt.Errorf("%s is %s in the whole run and %q in its shard", w.Location(), w.Outcome, outcomes[w.ID]))
		}
	}
	if len(merged.Wekufe) != len(whole.Wekufe) || merged.Exit != whole.Exit {
		err = errors.Join(err, errors.New("the merged shards differ from the whole run in size or exit code"))
	}
	if err == nil {
		fmt.Fprintf(b.out, "merged, all %d outcomes are the whole run's\n", len(whole.Wekufe))
	}
	return err
}
