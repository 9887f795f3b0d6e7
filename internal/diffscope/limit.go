package diffscope

import "fmt"

// MaxDiffBytes is the size of the largest diff that is read.
const MaxDiffBytes = 64 << 20

// ErrTooLarge is returned for a diff above MaxDiffBytes.
var ErrTooLarge = fmt.Errorf("the diff is larger than %d MiB; split the change, or name the paths to run on", MaxDiffBytes>>20)

// cappedBuffer refuses to grow past MaxDiffBytes, which ends the process that writes to it.
type cappedBuffer struct {
	content []byte
	full    bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.content)+len(p) > MaxDiffBytes {
		b.full = true
		return 0, ErrTooLarge
	}
	b.content = append(b.content, p...)
	return len(p), nil
}
