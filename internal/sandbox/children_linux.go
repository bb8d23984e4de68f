package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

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
	box    boxID
	limits []limit
}

// limit is a value for commands, and the supervisor's own to return to.
type limit struct {
	resource int
	value    uint64
	own      unix.Rlimit
}

func (t *tracker) prepare(plan Plan, box boxID) error {
	t.box = box
	add := func(resource int, value uint64) error {
		l := limit{resource: resource}
		err := unix.Getrlimit(resource, &l.own)
		l.value = min(value, l.own.Cur)
		t.limits = append(t.limits, l)
		return err
	}
	err := errors.Join(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), add(tagResource, 0))
	if n := plan.Limits.Processes; n > 0 {
		err = errors.Join(err, add(unix.RLIMIT_NPROC, uint64(n+threadsOfOthers(plan.Mode))))
	}
	if n := plan.Limits.MemoryBytes; n > 0 {
		// Not RLIMIT_AS: Go, Java and Node reserve far more addresses than they use.
		err = errors.Join(err, add(unix.RLIMIT_DATA, uint64(n)))
	}
	if err == nil {
		_, err = t.track(0, func() (int, error) { return 0, nil })
	}
	return err
}

// threadsOfOthers estimates what else counts against RLIMIT_NPROC: the supervisor, and without a
// user namespace (which has its own count since Linux 5.14) all else that the user runs.
func threadsOfOthers(mode Mode) int {
	const supervisorThreads = 12
	if mode == Full && kernelAtLeast(5, 14) {
		return supervisorThreads
	}
	load, _ := os.ReadFile("/proc/loadavg") // "0.1 0.2 0.3 running/all last"
	_, rest, _ := strings.Cut(string(load), "/")
	all, _, _ := strings.Cut(rest, " ")
	n, _ := strconv.Atoi(all)
	return supervisorThreads + n
}

// track runs fork so that its child has the tag and limits from its first instruction: Go runs no
// code of ours between fork and exec, so the supervisor takes them on for that moment.
func (t *tracker) track(id int, fork func() (int, error)) (int, error) {
	t.limits[0].value = t.box.tag(id)
	for _, l := range t.limits {
		if err := unix.Setrlimit(l.resource, &unix.Rlimit{Cur: l.value, Max: l.own.Max}); err != nil {
			return 0, fmt.Errorf("set resource limit %d: %w", l.resource, err)
		}
		defer unix.Setrlimit(l.resource, &l.own) //nolint:errcheck // it had this value before
	}
	pid, err := fork()
	if err == nil && pid != 0 {
		for _, l := range t.limits[1:] {
			_ = unix.Prlimit(pid, l.resource, &unix.Rlimit{Cur: l.value, Max: l.value}, nil) // it may have ended
		}
	}
	return pid, err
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

// descendants returns the processes that match. Usually the supervisor has no children left, and
// then there is nothing to search.
func descendants(match func(pid int) bool) []int {
	if childless() {
		return nil
	}
	self := os.Getpid()
	return slices.DeleteFunc(listPIDs(), func(pid int) bool { return pid == self || !match(pid) })
}

func childless() bool {
	err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
	return errors.Is(err, unix.ECHILD)
}

func (*tracker) idle() bool { return childless() }

func (t *tracker) taggedWith(id int) []int {
	tag := t.box.tag(id)
	return descendants(func(pid int) bool { return readTag(pid) == tag })
}

func (t *tracker) ownsGroup(id, group int) bool {
	return slices.ContainsFunc(t.taggedWith(id), func(pid int) bool { return inGroup(pid, group) })
}

func (t *tracker) kill(id int) error { return killAll(func() []int { return t.taggedWith(id) }) }

func (t *tracker) killEverything() error {
	return killAll(func() []int { return descendants(t.box.holds) })
}

// killOrphans ends the commands of a dead supervisor. In a PID namespace the kernel has done so.
func (b boxID) killOrphans() error {
	return killAll(func() []int {
		return slices.DeleteFunc(listPIDs(), func(pid int) bool {
			if !b.holds(pid) {
				return true
			}
			_, live := readProcess(pid)
			return !live
		})
	})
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
