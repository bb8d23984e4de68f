package sandbox

import "golang.org/x/sys/unix"

// openHandle is the least access with which a name can be opened.
const openHandle = unix.O_RDONLY

func openNoLinks(path string, flag int, perm uint32) (int, error) {
	return unix.Open(path, flag|unix.O_CLOEXEC|unix.O_NOFOLLOW_ANY, perm)
}

// probeNoLinks always fails: macOS cannot open a name without opening a device of that name.
func probeNoLinks(string) (int, error) { return -1, unix.ENOTSUP }

func refuseKernelFile(int) error { return nil }

func renameNoReplace(fromDir int, from string, toDir int, to string) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
}
