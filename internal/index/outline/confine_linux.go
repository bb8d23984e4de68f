package outline

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox/seccomp"
)

const workerMemory = 1 << 30

// confineWorker leaves this process its memory, its threads and the streams that it has. A file
// made to exploit a parser thus gains less than a command in the sandbox has.
func confineWorker() error {
	time.AfterFunc(time.Hour, func() {}).Stop() // has the runtime open what its timers need
	rules := append(seccomp.OnEach(seccomp.Allow,
		unix.SYS_READ, unix.SYS_WRITE, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_EPOLL_PWAIT,
		unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_BRK,
		unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_SCHED_YIELD, unix.SYS_RESTART_SYSCALL,
		unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_SCHED_GETAFFINITY,
		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK),
		seccomp.On(unix.SYS_CLONE, seccomp.Allow, seccomp.Has(0, unix.CLONE_THREAD)),
		seccomp.On(unix.SYS_TGKILL, seccomp.Allow, seccomp.Is(0, uint32(os.Getpid()))))
	if err := errors.Join(lower(unix.RLIMIT_CORE, 0), lower(unix.RLIMIT_DATA, workerMemory)); err != nil {
		return err
	}
	return seccomp.AllowOnly(rules)
}

func lower(resource int, most uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	most = min(most, limit.Cur)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most})
}
