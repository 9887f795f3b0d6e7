package reni

import "golang.org/x/sys/unix"

// watcher tells in one system call whether anything was written. The kernel queues an event
// before the write returns, so none is missed, as it could be through a library's goroutine.
type watcher struct{ fd int }

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watcher{fd}
}

func (w *watcher) add(folder string) bool {
	const writes = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
		unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	_, err := unix.InotifyAddWatch(w.fd, folder, writes)
	return err == nil
}

// changed reports whether anything was written since it was last called.
func (w *watcher) changed() (changed bool) {
	var events [4 << 10]byte
	for {
		if n, _ := unix.Read(w.fd, events[:]); n <= 0 {
			return changed
		}
		changed = true
	}
}

// The kernel takes some 10 ms to close one, which a run need not wait for.
func (w *watcher) close() { go unix.Close(w.fd) }
