package report

import (
	"fmt"
	"strconv"
	"strings"
)

// ParseShard reads I/N. The empty text is the whole run.
func ParseShard(text string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return Shard{}, fmt.Errorf("%q must be I/N with I from 1 to N, such as 1/4", text)
	}
	return Shard{Index: index, Count: count}, nil
}
