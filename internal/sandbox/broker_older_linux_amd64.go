package sandbox

import "golang.org/x/sys/unix"

// These calls predate the ones that end in "at", and newer architectures lack them.

func olderOpenCalls() []openCall { return []openCall{{unix.SYS_OPEN, byPath(0), 1}} }

func olderAttributeCalls() []pathCall {
	const microseconds = 1000
	return []pathCall{
		{unix.SYS_CHMOD, func(c *call) error { return c.chmod(byPath(0), 0, 1) }},
		{unix.SYS_CHOWN, func(c *call) error { return c.chown(byPath(0), 0, 1) }},
		{unix.SYS_LCHOWN, func(c *call) error { return c.chown(byPath(0), unix.AT_SYMLINK_NOFOLLOW, 1) }},
		{unix.SYS_UTIME, func(c *call) error { return c.setTimes(byPath(0), 0, 1, 0) }},
		{unix.SYS_UTIMES, func(c *call) error { return c.setTimes(byPath(0), 0, 1, microseconds) }},
		{unix.SYS_FUTIMESAT, func(c *call) error { return c.setTimes(byDir(0), 0, 2, microseconds) }},
	}
}

func olderNameCalls() []pathCall {
	return []pathCall{
		{unix.SYS_CREAT, func(c *call) error {
			return c.open(byPath(0), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, uint32(c.Args[1]))
		}},
		{unix.SYS_MKDIR, func(c *call) error { return c.mkdir(byPath(0), 1) }},
		{unix.SYS_MKNOD, func(c *call) error { return c.mknod(byPath(0), 1) }},
		{unix.SYS_SYMLINK, func(c *call) error { return c.symlink(byPath(1)) }},
		{unix.SYS_LINK, func(c *call) error { return c.link(byPath(0), byPath(1), 0) }},
		{unix.SYS_UNLINK, func(c *call) error { return c.unlink(byPath(0), 0) }},
		{unix.SYS_RMDIR, func(c *call) error { return c.unlink(byPath(0), unix.AT_REMOVEDIR) }},
		{unix.SYS_RENAME, func(c *call) error { return c.rename(byPath(0), byPath(1), 0) }},
	}
}
