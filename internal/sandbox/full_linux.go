package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox/seccomp"
)

func launchInNamespaces(hostNetwork bool, files []*os.File) (*os.Process, error) {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		// An overlay works with the rights of the one who mounted it, hence those over files.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SETPCAP, unix.CAP_NET_ADMIN,
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN,
		},
	}
	attr.UidMappings, attr.GidMappings = mapIDs()
	if !hostNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	process, err := launchSupervisor(files, attr)
	if err != nil {
		return nil, noNamespaces(fmt.Errorf("create namespaces: %w", cause(err)))
	}
	return process, nil
}

func noNamespaces(why error) error {
	return unavailable(Full, fmt.Errorf("%w (it needs Linux 5.12 and unprivileged user namespaces: on Ubuntu install "+
		"kilogo's AppArmor profile; user.max_user_namespaces must not be 0; a container must allow them and the mounting of /proc)", why))
}

// fullJail confines by a mount view. Landlock and seccomp close what a view leaves open.
type fullJail struct {
	mu      sync.Mutex
	view    *view
	rules   layout
	sockets int // how many granted sockets the confined threads know of
	root    int // and which root
}

func newFullJail(plan Plan, private privateFolders) (jail, privateFolders, error) {
	ignoreCommandSignals()
	inside := privateFolders{home: plan.Home, temp: "/tmp"}
	if len(inside.home) <= 1 { // users without an account have none, or "/"
		inside.home = "/home/sandbox"
	}
	v, err := newView(plan, private, inside)
	if err == nil && !plan.HostNetwork {
		err = raiseLoopback()
	}
	if err != nil {
		return nil, inside, noNamespaces(err)
	}
	// RLIMIT_NPROC does not bind root. Before Linux 6.14 this setting would be the whole machine's.
	if n := plan.Limits.Processes; n > 0 && os.Geteuid() == 0 && os.Getpid() == 1 && kernelAtLeast(6, 14) {
		const reservedPIDs = 300 // never used twice
		_ = os.WriteFile("/proc/sys/kernel/pid_max", []byte(strconv.Itoa(reservedPIDs+n)), 0)
		go reserveThreads()
	}
	j := &fullJail{view: v}
	go j.watchMounts()
	return j, inside, nil
}

// reserveThreads has Go make the threads that it may want later, and keep them idle. It crashes if
// it cannot get one, as when a fork bomb has taken every process number.
func reserveThreads() {
	const spare = 16
	var all sync.WaitGroup
	all.Add(spare)
	for range spare {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			all.Done()
			all.Wait()
		}()
	}
}

func raiseLoopback() error {
	socket, err := closeOnExecSocket(unix.AF_INET)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo); err != nil {
		return fmt.Errorf("bring up the loopback interface: %w", err)
	}
	// No port of this network is special. If it fails, they are as they would be outside.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	return nil
}

func (j *fullJail) apply(rules layout) (bool, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.view.show(rules); err != nil {
		return false, err
	}
	j.rules, j.view.live = rules, true
	return j.threadsAreStale(), nil
}

func (j *fullJail) refresh() (bool, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.view.repair(); err != nil {
		return false, err
	}
	return j.threadsAreStale(), nil
}

// threadsAreStale is rarely true, since a new mount shows in every thread. That matters: commands
// of different threads are strangers to Landlock, and cannot use each other's Unix sockets.
func (j *fullJail) threadsAreStale() bool {
	stale := j.sockets != j.view.sockets || j.root != j.view.root
	j.sockets, j.root = j.view.sockets, j.view.root
	return stale
}

// watchMounts protects a file again as soon as the host has replaced it, which drops its mount.
// Commands that are already running would otherwise have it until the next one starts.
func (j *fullJail) watchMounts() {
	mounts, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	for timeout := -time.Millisecond; ; {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(mounts), Events: unix.POLLPRI}}, int(timeout.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		j.mu.Lock()
		_ = j.view.repair() // the next command reports it
		j.mu.Unlock()
		// Some programs delete a file and only then write the new one: look a few more times.
		if timeout *= 4; n > 0 {
			timeout = 20 * time.Millisecond
		} else if timeout > 2*time.Second {
			timeout = -time.Millisecond
		}
	}
}

func (j *fullJail) confineFiles() error { return j.enter(nil) }

func (j *fullJail) confineCommands(streams []*os.File) error {
	if err := j.enter(streams); err != nil {
		return err
	}
	if err := seccomp.Install(fullFilter()); err != nil {
		return err
	}
	return errors.Join(checkThread(rootKeeps()), checkOutOfReach(blanks))
}

// enter gives the calling thread the view as its root. The other threads keep the host's, from
// which later grants are mounted. With no capability to mount and no new user namespace there is no way
// back out, and Landlock refuses whatever a stray descriptor might lead to.
func (j *fullJail) enter(streams []*os.File) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return fmt.Errorf("give a thread its own root: %w", err)
	}
	if err := errors.Join(unix.Fchdir(j.view.root), unix.Chroot(".")); err != nil {
		return fmt.Errorf("enter the sandbox's root: %w", err)
	}
	if err := dropPrivileges(rootKeeps()); err != nil {
		return err
	}
	abi := landlockABI()
	if abi < abiRefer { // the first version forbids every move between folders
		return nil
	}
	set, err := newRuleset(abi, handledAccess(abi), unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
	if err != nil {
		return err
	}
	defer set.close()
	set.allowPath("/", writeAccess&^unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	for _, r := range j.rules.rules {
		if r.Access == Write {
			set.allowPath(r.Path, writeAccess)
		}
	}
	set.allowStreams(streams)
	return set.enforce()
}

func (*fullJail) listen(socket, port int) error { return listenOnLoopback(socket, port) }

// release keeps j.mu: watchMounts would make the mount points again while the agent removes them.
func (j *fullJail) release() {
	j.mu.Lock()
	closeAll(j.view.locks)
}
