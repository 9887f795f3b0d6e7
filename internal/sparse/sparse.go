// Package sparse reads a file without its holes, which can be far larger than the disk.
package sparse

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// EachPart calls visit for each stretch of a regular file that holds data. All else in it is zeros.
func EachPart(file *os.File, visit func(offset int64, data io.Reader) error) error {
	for end := int64(0); ; {
		start, err := file.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		} else if err != nil {
			return err
		}
		if end, err = file.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		if _, err := file.Seek(start, io.SeekStart); err != nil {
			return err
		}
		if err := visit(start, io.LimitReader(file, end-start)); err != nil {
			return err
		}
	}
}
