package cache

import "golang.org/x/sys/unix"

// Stamp tells whether a file was written to, without reading it. Size and modification time would not do:
// a program can put both back, but not the time of the inode's last change.
type Stamp struct {
	Mode                    uint32
	Size, Modified, Changed int64
	Inode                   uint64
}

// StampOf follows links.
func StampOf(path string) (Stamp, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return Stamp{uint32(stat.Mode), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Ino}, err //nolint:unconvert // Mode is narrower on macOS.
}
