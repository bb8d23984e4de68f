package sandboxtest

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox/seccomp"
)

// Machine is the system calls that some kind of machine refuses.
type Machine []seccomp.Rule

// Ubuntu lets a user namespace be made, and then nothing be mounted in it, as 24.04 does.
func Ubuntu() Machine { return seccomp.OnEach(seccomp.Fail(unix.EACCES), unix.SYS_MOUNT) }

// Container refuses what the default profile of Docker does: namespaces, and taking a descriptor
// from another process.
func Container() Machine {
	return append(seccomp.OnEach(seccomp.Refuse, unix.SYS_UNSHARE, unix.SYS_MOUNT, unix.SYS_PIDFD_GETFD),
		seccomp.On(unix.SYS_CLONE, seccomp.Refuse, seccomp.Has(0, unix.CLONE_NEWUSER)),
		seccomp.On(unix.SYS_CLONE3, seccomp.Absent))
}

// NoBroker is a Container in which the supervisor cannot carry out calls for commands.
func NoBroker() Machine {
	return append(Container(), seccomp.On(unix.SYS_PROCESS_VM_READV, seccomp.Refuse))
}

// NoLandlock is a Container in which no sandbox can start.
func NoLandlock() Machine {
	return append(Container(), seccomp.On(unix.SYS_LANDLOCK_CREATE_RULESET, seccomp.Absent))
}

// Do runs start on a thread that is refused the machine's calls, as is every process that it starts.
// start must not end its goroutine, as t.Fatal does.
func (m Machine) Do(start func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with this goroutine
		if unix.Gettid() == os.Getpid() {
			defer runtime.UnlockOSThread() // but for this one, which is kept busy while another is found
			result <- m.Do(start)
		} else if err := seccomp.Install(m); err != nil {
			result <- err
		} else {
			result <- start()
		}
	}()
	return <-result
}
