package diffscope

import (
	"bytes"
	"fmt"
)

// The size of the largest diff that is read.
const (
	MaxDiffBytes = 64 << 20
	MaxDiffLines = 1_000_000
)

// MaxSourceBytes is the size of the largest source file that is read. It is far above what people write.
const MaxSourceBytes = 16 << 20

// ErrTooLarge is returned for a diff past either limit.
var ErrTooLarge = fmt.Errorf("the diff has more than %d MiB or %d lines; split the change, or name the paths to run on", MaxDiffBytes>>20, MaxDiffLines)

// cappedBuffer refuses to grow past the limits, which ends the process that writes to it.
type cappedBuffer struct {
	content []byte
	lines   int
	full    bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.lines += bytes.Count(p, []byte("\n"))
	if b.full = len(b.content)+len(p) > MaxDiffBytes || b.lines > MaxDiffLines; b.full {
		return 0, ErrTooLarge
	}
	b.content = append(b.content, p...)
	return len(p), nil
}
