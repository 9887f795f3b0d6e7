package sparse_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/kalku/action/internal/sparse"
)

func TestOnlyThePartsWithDataAreRead(t *testing.T) {
	const size = 8 << 20
	file, err := os.Create(filepath.Join(t.TempDir(), "disk.img"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	want, got, read := make([]byte, size), make([]byte, size), 0
	for _, offset := range []int64{1 << 20, 5<<20 + 7} {
		copy(want[offset:], "data")
		_, writeErr := file.WriteAt([]byte("data"), offset)
		err = errors.Join(err, writeErr)
	}
	err = errors.Join(err, file.Truncate(size), sparse.EachPart(file, func(offset int64, data io.Reader) error {
		part, err := io.ReadAll(data)
		read += copy(got[offset:], part)
		return err
	}))
	if err != nil || !bytes.Equal(got, want) || read > size/2 {
		t.Errorf("read %d bytes, equal: %t, error: %v", read, bytes.Equal(got, want), err)
	}
}
