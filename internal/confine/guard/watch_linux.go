package guard

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// watcher has the kernel queue the entries that appear in folders. A nil watcher watches nothing.
type watcher struct {
	fd     int
	limit  int // on watches
	dirs   map[int32]string
	buffer []byte
}

type event struct {
	dir string
	entry
}

// newWatcher leaves most of the user's watches to their editor and dev servers, which fail without.
func newWatcher() *watcher {
	const leastAllowance, share = 8192, 4
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	allowance, err := strconv.Atoi(string(bytes.TrimSpace(setting)))
	if err != nil {
		allowance = leastAllowance
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watcher{fd: fd, limit: allowance / share, dirs: map[int32]string{}, buffer: make([]byte, 16<<10)}
}

// add reports whether dir is now watched. The user may have run out of watches.
func (w *watcher) add(dir string) bool {
	if w == nil || len(w.dirs) >= w.limit {
		return false
	}
	id, err := unix.InotifyAddWatch(w.fd, dir, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if err == nil {
		w.dirs[int32(id)] = dir
	}
	return err == nil
}

// events empties the queue. It is not complete if the queue has overflowed.
func (w *watcher) events() (events []event, complete bool) {
	complete = true
	for w != nil {
		size, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			break
		}
		for rest := w.buffer[:size]; len(rest) >= unix.SizeofInotifyEvent; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			switch {
			case mask&unix.IN_Q_OVERFLOW != 0:
				complete = false
			case mask&unix.IN_IGNORED != 0:
				delete(w.dirs, id)
			case len(name) > 0:
				events = append(events, event{w.dirs[id], entry{string(name), mask&unix.IN_ISDIR != 0}})
			}
			rest = rest[end:]
		}
	}
	return events, complete
}

func (w *watcher) close() {
	if w != nil && w.fd >= 0 {
		// Closing waits some milliseconds for the kernel to drop the watches.
		go unix.Close(w.fd)
		w.fd = -1
	}
}
