package guard

import (
	"os"
	"time"
)

// stamp tells whether a file or folder may have changed. It uses the time of the last change of
// status, which unlike that of modification a command cannot set.
type stamp struct {
	inode   uint64
	size    int64
	changed int64
	// unsure means that another change in the same tick of the clock would not have shown.
	unsure bool
}

// stampOf returns the zero stamp for a path that is missing.
func stampOf(path string) stamp { return stampFrom(os.Lstat(path)) }

// targetStamp is stampOf for what a link leads to.
func targetStamp(path string) stamp { return stampFrom(os.Stat(path)) }

func stampFrom(info os.FileInfo, err error) stamp {
	if err != nil {
		return stamp{}
	}
	inode, changed := identity(info)
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return stamp{inode: inode, size: info.Size(), changed: changed.UnixNano(), unsure: time.Since(changed) < tick}
}

func (s stamp) matches(now stamp) bool { return !s.unsure && s == now }
