package sandbox

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock is called directly: its Go library confines whole processes, and we need single threads.

const (
	readAccess  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	allAccess   = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX<<1 - 1
	writeAccess = allAccess &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	// fileAccess is what a rule for something other than a folder may name.
	fileAccess = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// The versions of Landlock that brought what their names say.
const (
	abiRefer       = 2
	abiTruncate    = 3
	abiDeviceIoctl = 5
	abiScopes      = 6
	abiUnixSockets = 9
)

// landlockABI returns the kernel's version of Landlock, or 0.
func landlockABI() int {
	abi, _, errno := unix.RawSyscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// handledAccess returns all the file rights that a version knows.
func handledAccess(abi int) uint64 {
	access := uint64(allAccess)
	for since, right := range map[int]uint64{
		abiRefer: unix.LANDLOCK_ACCESS_FS_REFER, abiTruncate: unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		abiDeviceIoctl: unix.LANDLOCK_ACCESS_FS_IOCTL_DEV, abiUnixSockets: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	} {
		if abi < since {
			access &^= right
		}
	}
	return access
}

// ruleset is a Landlock ruleset in the making. enforce reports its first error.
type ruleset struct {
	fd      int
	handled uint64
	err     error
}

func newRuleset(abi int, handled, scopes uint64) (*ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handled}
	if abi >= abiScopes {
		attr.Scoped = scopes
	}
	fd, _, errno := unix.RawSyscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	return &ruleset{fd: int(fd), handled: handled}, nil
}

// allowPath grants access beneath path, unless it is missing, out of reach or a link.
func (s *ruleset) allowPath(path string, access uint64) {
	fd, err := openat2(path, unix.O_PATH, 0)
	if err == nil {
		s.allow(fd, access)
		unix.Close(fd)
	} else if !isAbsent(err) && s.err == nil {
		s.err = pathError("open", path, err)
	}
}

func (s *ruleset) allow(fd int, access uint64) {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: access & s.handled, Parent_fd: int32(fd)}
	if attr.Allowed_access == 0 {
		return
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(s.fd), unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD && s.err == nil { // EBADFD: it has no name, and needs no rule
		s.err = errno
	}
}

// allowStreams lets commands reopen streams with the access that they already have.
func (s *ruleset) allowStreams(streams []*os.File) {
	for _, stream := range streams {
		flags, _ := unix.FcntlInt(stream.Fd(), unix.F_GETFL, 0) // -1 grants nothing
		const write = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
		s.allow(int(stream.Fd()), map[int]uint64{
			unix.O_RDONLY: unix.LANDLOCK_ACCESS_FS_READ_FILE,
			unix.O_WRONLY: write,
			unix.O_RDWR:   unix.LANDLOCK_ACCESS_FS_READ_FILE | write | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV,
		}[flags&unix.O_ACCMODE])
	}
}

// enforce confines the calling thread.
func (s *ruleset) enforce() error {
	if s.err != nil {
		return fmt.Errorf("add a Landlock rule: %w", s.err)
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(s.fd), 0, 0); errno != 0 {
		return fmt.Errorf("enforce Landlock: %w", errno)
	}
	return nil
}

func (s *ruleset) close() { unix.Close(s.fd) }

// isAbsent reports whether an open failed because the user has nothing at that path.
func isAbsent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EACCES)
}
