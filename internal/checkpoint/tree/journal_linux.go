package tree

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// A write through a memory map raises no event, but closing the file does.
const watchedEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE |
	unix.IN_DELETE | unix.IN_MOVE | unix.IN_EXCL_UNLINK | unix.IN_ONLYDIR

// journal tells which names have changed. The kernel queues an event before the call that caused it
// returns, so nothing that a finished command did is still on its way.
type journal struct {
	mu      sync.Mutex
	fd      int
	folders map[int32]*folder // nil once there is a folder that cannot be watched
	buffer  []byte
}

func newJournal() *journal {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return &journal{}
	}
	return &journal{fd: fd, folders: map[int32]*folder{}, buffer: make([]byte, 32<<10)}
}

// watch must come before the folder is listed, so that no change falls between the two.
func (j *journal) watch(f *folder, dir *os.File) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.folders == nil {
		return
	}
	fd := int(dir.Fd())
	watch, err := unix.InotifyAddWatch(j.fd, "/proc/self/fd/"+strconv.Itoa(fd), watchedEvents)
	if err != nil || !local(fd) {
		j.close()
		return
	}
	j.folders[int32(watch)] = f
}

// local reports whether every change to a file system passes through this kernel. That is not so
// for a network mount, or a folder that a virtual machine shares with its host.
func local(fd int) bool {
	const zfs = 0x2fc12fc1
	var stat unix.Statfs_t
	if unix.Fstatfs(fd, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}

// drain reports the names that changed since the last call, with "" for a folder itself.
// It returns false if there may be others.
func (j *journal) drain(changed func(f *folder, name string)) bool {
	complete := j.folders != nil
	// A process that never stops writing must not keep us here.
	for reads := 0; j.folders != nil && reads < 1024; reads++ {
		n, err := unix.Read(j.fd, j.buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return complete && errors.Is(err, unix.EAGAIN)
		}
		for events := j.buffer[:n]; len(events) > 0; {
			watch, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			switch f := j.folders[watch]; {
			case mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0:
				complete = false
			case mask&unix.IN_IGNORED != 0:
				delete(j.folders, watch)
			case f != nil:
				changed(f, string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")))
			}
			events = events[end:]
		}
	}
	return false
}

func (j *journal) close() {
	if j.folders != nil {
		j.folders = nil
		go unix.Close(j.fd) // the kernel takes milliseconds over it, and nothing can be lost
	}
}
