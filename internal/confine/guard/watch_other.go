//go:build !linux

package guard

// watcher watches nothing on this system, so every folder is polled.
type watcher struct{}

type event struct {
	dir string
	entry
}

func newWatcher() *watcher                               { return nil }
func (*watcher) add(string) bool                         { return false }
func (*watcher) events() (events []event, complete bool) { return nil, true }
func (*watcher) close()                                  {}
