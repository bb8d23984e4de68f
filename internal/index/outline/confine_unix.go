//go:build unix

package outline

import (
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const workerMemory = 1 << 30

// confineWorker bounds this process's memory, and leaves it no way to open a file or a socket.
func confineWorker() error {
	limits := map[int]uint64{unix.RLIMIT_CORE: 0, unix.RLIMIT_NOFILE: 0}
	if runtime.GOOS == "linux" { // macOS refuses a limit below the address space that is reserved already
		limits[unix.RLIMIT_DATA] = workerMemory
	}
	startPoller()
	for resource, most := range limits {
		var limit unix.Rlimit
		err := unix.Getrlimit(resource, &limit)
		if err == nil {
			most = min(most, limit.Cur)
			err = unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most})
		}
		if err != nil {
			return fmt.Errorf("the parser cannot be confined: %w", err)
		}
	}
	return nil
}

// startPoller has the runtime open the descriptors that its timers need, while it still can.
func startPoller() { time.AfterFunc(time.Hour, func() {}).Stop() }
