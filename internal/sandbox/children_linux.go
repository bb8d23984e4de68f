package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// tagResource marks every process with its command. Linux has ignored this limit since 2.4, children
// inherit it through setsid and exec, and seccomp keeps commands from changing it.
const tagResource = unix.RLIMIT_LOCKS

const commandBits = 24

// tag is the mark of one command: a bit that no real limit has, the box and the command's number.
func (b boxID) tag(command int) uint64 {
	return (1<<boxIDBits|uint64(b))<<commandBits | uint64(command)%(1<<commandBits)
}

// tracker tells which processes belong to which command, and bounds what they use.
type tracker struct {
	box       atomic.Uint64 // the end of the box reads it without waiting for any request
	processes uint64        // zero for no limit
	memoryKiB uint64
}

func (t *tracker) id() boxID { return boxID(t.box.Load()) }

func (t *tracker) prepare(plan Plan, box boxID) error {
	t.box.Store(uint64(box))
	within := func(resource int, value uint64) uint64 {
		var own unix.Rlimit
		if unix.Getrlimit(resource, &own) == nil {
			return min(value, own.Cur)
		}
		return value
	}
	if n := plan.Limits.Processes; n > 0 {
		t.processes = within(unix.RLIMIT_NPROC, uint64(n+threadsOfOthers(plan.Mode)))
	}
	if n := plan.Limits.MemoryBytes; n > 0 {
		t.memoryKiB = max(within(unix.RLIMIT_DATA, uint64(n))>>10, 1)
	}
	return errors.Join(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), withLimit(tagResource, box.tag(0), func() {}))
}

// threadsOfOthers estimates what else counts against RLIMIT_NPROC: the supervisor, and without a
// user namespace (which has its own count since Linux 5.14) all else that the user runs.
func threadsOfOthers(mode Mode) int {
	const supervisorThreads = 12
	if mode == Full && kernelAtLeast(5, 14) {
		return supervisorThreads
	}
	threads, _ := readLoad()
	return supervisorThreads + threads
}

// readLoad returns how many threads the machine has, and the last process number given out.
func readLoad() (threads, lastPID int) {
	load, _ := os.ReadFile("/proc/loadavg") // "0.1 0.2 0.3 running/threads last"
	_, rest, _ := strings.Cut(string(load), "/")
	_, _ = fmt.Sscan(rest, &threads, &lastPID) // zero is a safe answer for both
	return threads, lastPID
}

// track starts a program so that it has the tag and limits from its first instruction. Go runs no
// code of ours between fork and exec, so the supervisor takes them on for that moment.
func (t *tracker) track(id int, spawner *thread, l launch) (pid int, err error) {
	var limitErr error
	fork := func() {
		if t.processes == 0 {
			pid, err = t.start(l)
			return
		}
		// Only here, where nothing waits for a new thread: at the limit, that would crash the supervisor.
		limitErr = withLimit(unix.RLIMIT_NPROC, t.processes, func() { pid, err = t.start(l) })
	}
	tagErr := withLimit(tagResource, t.id().tag(id), func() { spawner.run(fork) })
	if pid != 0 && t.processes != 0 {
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: t.processes, Max: t.processes}, nil) // it may have ended
	}
	return pid, cmp.Or(err, limitErr, tagErr)
}

// start has a shell set the memory limit, which the supervisor could not survive even for a moment.
// It is RLIMIT_DATA, not RLIMIT_AS: Go, Java and Node reserve far more addresses than they use.
func (t *tracker) start(l launch) (int, error) {
	if t.memoryKiB == 0 {
		return l.forkExec()
	}
	return l.forkExec("/bin/sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$@"`, t.memoryKiB), "sh")
}

// withLimit runs do under a soft limit.
func withLimit(resource int, value uint64, do func()) error {
	var own unix.Rlimit
	err := unix.Getrlimit(resource, &own)
	if err == nil {
		err = unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: own.Max})
	}
	if err != nil {
		return fmt.Errorf("set resource limit %d: %w", resource, err)
	}
	defer unix.Setrlimit(resource, &own) //nolint:errcheck // it had this value before
	do()
	return nil
}

func readTag(pid int) uint64 {
	var l unix.Rlimit
	if unix.Prlimit(pid, tagResource, nil, &l) != nil {
		return 0
	}
	return l.Cur
}

// holds reports whether a process or thread descends from a command of the box. The supervisor does
// not, though it wears a tag while it forks.
func (b boxID) holds(pid int) bool {
	return pid > 0 && readTag(pid)>>commandBits == b.tag(0)>>commandBits && !isOwnThread(pid)
}

func isOwnThread(thread int) bool { return !errors.Is(unix.Tgkill(os.Getpid(), thread, 0), unix.ESRCH) }

func inGroup(pid, group int) bool {
	g, err := unix.Getpgid(pid)
	return err == nil && g == group
}

func childless() bool {
	err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
	return errors.Is(err, unix.ECHILD)
}

func (*tracker) idle() bool { return childless() }

func (t *tracker) runs(id, pid int) bool { return readTag(pid) == t.id().tag(id) && !isOwnThread(pid) }

func (t *tracker) ownsGroup(id, group int) bool {
	return t.runs(id, group) || slices.ContainsFunc(listPIDs(), func(pid int) bool { return inGroup(pid, group) && t.runs(id, pid) })
}

// Usually the supervisor has no children left, and then there is nothing to search.
func (t *tracker) kill(id int) error {
	return untilGone(func() bool { return !childless() && sweep(func(pid int) bool { return t.runs(id, pid) }) })
}

func (t *tracker) killEverything() error {
	return untilGone(func() bool { return !childless() && sweep(t.id().holds) })
}

// killOrphans ends the commands of a dead supervisor. In a PID namespace the kernel has done so.
func (b boxID) killOrphans() error {
	return untilGone(func() bool {
		return sweep(func(pid int) bool {
			if !b.holds(pid) {
				return false
			}
			_, live := readProcess(pid) // its new parent may be slow to collect it
			return live
		})
	})
}

// sweep kills the processes that match, and reports whether there may be any left. One that keeps
// forking and exiting is never where a listing saw it, so this goes on through the numbers that have
// been given out since, until it catches up.
func sweep(match func(pid int) bool) (found bool) {
	_, seen := readLoad()
	listed := slices.DeleteFunc(listPIDs(), func(pid int) bool { return !match(pid) })
	killTogether(listed)
	found = len(listed) > 0
	const maxRounds = 1000
	for range maxRounds {
		_, last := readLoad()
		if last <= seen {
			return found || last < seen // the numbers have started over
		}
		for ; seen < last; seen++ {
			if match(seen + 1) {
				found = true
				_ = unix.Kill(seen+1, unix.SIGKILL) // the next sweep shows whether it worked
			}
		}
	}
	return true
}

func kernelAtLeast(major, minor int) bool {
	var name unix.Utsname
	var have [2]int
	if unix.Uname(&name) != nil {
		return false
	}
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &have[0], &have[1]) // what is unread counts as old
	return slices.Compare(have[:], []int{major, minor}) >= 0
}
