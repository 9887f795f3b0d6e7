package reni

// watcher is never made on macOS, whose file events arrive late; trees are compared instead.
type watcher struct{}

func newWatcher() *watcher       { return nil }
func (*watcher) add(string) bool { return false }
func (*watcher) changed() bool   { return true }
func (*watcher) close()          {}
