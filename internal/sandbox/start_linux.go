package sandbox

import (
	"errors"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const ownDescriptors = "/proc/self/fd"

func startConfined(mode Mode, hostNetwork bool, planned planner) (Box, error) {
	var launch launcher
	switch mode {
	case Full:
		launch = func(files []*os.File) (*os.Process, error) { return launchInNamespaces(hostNetwork, files) }
	case Reduced:
		launch = launchReduced
	default:
		return nil, unavailable(mode, errors.ErrUnsupported)
	}
	box, err := startRemote(planned, launch)
	if err != nil {
		return nil, err
	}
	return box, nil
}

// launchSupervisor runs this binary again, also if an upgrade has replaced its file.
func launchSupervisor(files []*os.File, attr *syscall.SysProcAttr) (*os.Process, error) {
	attr.Setsid = true // Ctrl-C is the agent's to handle
	return os.StartProcess("/proc/self/exe", []string{"kilogo", supervisorArgument},
		&os.ProcAttr{Dir: "/", Env: supervisorEnv(), Files: files, Sys: attr})
}

func newJail(plan Plan, box boxID) (jail, privateFolders, error) {
	_ = os.WriteFile("/proc/self/comm", []byte("kilogo-sandbox"), 0) // for ps, which would say "exe"
	// Commands have the same user as the supervisor: this keeps them out of its memory and descriptors.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, privateFolders{}, unavailable(plan.Mode, err)
	}
	if err := closeStrayFilesOnExec(); err != nil {
		return nil, privateFolders{}, unavailable(plan.Mode, err)
	}
	private := privateIn(plan.Scratch)
	if plan.Mode == Reduced {
		return newReducedJail(plan, box, private)
	}
	return newFullJail(plan, private)
}

func isMainThread() bool { return unix.Gettid() == os.Getpid() }

// checkThread verifies by trying that the calling thread has no privileges but kept, and is filtered.
func checkThread(kept capabilities) error {
	if held, err := heldCapabilities(); err != nil || held&^kept != 0 {
		return errors.New("self-check: commands would keep capabilities")
	}
	var tag unix.Rlimit
	if unix.Getrlimit(tagResource, &tag) != nil || unix.Setrlimit(tagResource, &tag) == nil {
		return errors.New("self-check: the system call filter has no effect")
	}
	return nil
}

// ignoreCommandSignals removes Go's signal handlers. The first process of a PID namespace gets no
// signal from inside it for which it has no handler, so "kill 1" then does nothing.
func ignoreCommandSignals() {
	var defaultAction [4]uint64
	for sig := range uintptr(32) {
		if sig != uintptr(unix.SIGURG) { // the runtime's own, and harmless
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, sig, uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
		}
	}
}
