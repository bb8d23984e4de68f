//go:build linux || darwin

package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// jail is the kernel's part in a mode.
type jail interface {
	// apply brings rules into force, and reports whether confined threads are now out of date.
	apply(rules layout) (stale bool, err error)
	// refresh repairs what changes on the host have undone, and reports like apply.
	refresh() (stale bool, err error)
	// confineFiles confines the calling thread for good.
	confineFiles() error
	// confineCommands does so for a thread that starts commands, and verifies it. They may reopen
	// streams, as /dev/stdout does.
	confineCommands(streams []*os.File) error
	// listen binds socket so that commands reach it at port.
	listen(socket, port int) error
	// release gives up what the next session may want at once. No other call may follow.
	release()
}

func refuseCaches(rules []Rule) error {
	for _, r := range rules {
		if r.Access == Cache {
			return fmt.Errorf("the cache rule for %s needs the full sandbox", r.Path)
		}
	}
	return nil
}

// checkOutOfReach verifies by trying that the calling thread cannot open a folder.
func checkOutOfReach(outside string) error {
	if fd, err := unix.Open(outside, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
		unix.Close(fd)
		return fmt.Errorf("self-check: commands could open %s", outside)
	}
	return nil
}

// closeStrayFilesOnExec keeps from commands whatever the agent inherited and passed on unawares.
func closeStrayFilesOnExec() error {
	dir, err := os.Open(ownDescriptors)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}
