package sandbox

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// capabilities has a bit for each capability.
type capabilities uint64

const (
	overContent capabilities = 1 << unix.CAP_DAC_OVERRIDE
	overOwners  capabilities = 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN
)

// rootKeeps returns the capabilities that commands keep. Root's let it treat any user's files as its
// own, since a container's workspace is often another's. They lift file modes only: mounts, Landlock
// and the broker decide which files are in reach.
func rootKeeps() capabilities {
	if os.Geteuid() != 0 {
		return 0
	}
	return overContent | overOwners
}

func capabilityHeader() *unix.CapUserHeader {
	return &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
}

func heldCapabilities() (capabilities, error) {
	var sets [2]unix.CapUserData
	err := unix.Capget(capabilityHeader(), &sets[0])
	return capabilities(sets[1].Permitted)<<32 | capabilities(sets[0].Permitted), err
}

// dropPrivileges leaves the calling thread no capability but kept, and no way for its children to gain one.
func dropPrivileges(kept capabilities) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid new privileges: %w", err)
	}
	held, err := heldCapabilities()
	if err != nil {
		return fmt.Errorf("read capabilities: %w", err)
	}
	kept &= held
	// This ends at the last capability, or at once for a thread that may not change the set.
	for c := uintptr(0); kept>>c&1 != 0 || unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0) == nil; {
		c++
	}
	sets := [2]unix.CapUserData{{Effective: uint32(kept), Permitted: uint32(kept)}}
	if err := unix.Capset(capabilityHeader(), &sets[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

// mapIDs returns the users and groups of a new user namespace. Root's capabilities there reach only
// the files of those that it has, so it gets all, if it has such power outside.
func mapIDs() (users, groups []syscall.SysProcIDMap) {
	if held, _ := heldCapabilities(); held&rootKeeps() == 0 {
		return []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
			[]syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	}
	return sameIDs("/proc/self/uid_map"), sameIDs("/proc/self/gid_map")
}

// sameIDs maps each number in a table of user_namespaces(7) to itself.
func sameIDs(table string) (ranges []syscall.SysProcIDMap) {
	text, _ := os.ReadFile(table) // a kernel without it has no user namespaces either
	for line := range strings.Lines(string(text)) {
		var first, outer, size int
		if _, err := fmt.Sscan(line, &first, &outer, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}
