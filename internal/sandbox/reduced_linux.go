package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox/seccomp"
)

// kernel is what this system offers to the reduced mode.
type kernel struct {
	landlock     int
	noBroker     error // why the supervisor cannot carry out calls for commands
	borrowsFiles bool  // it can take a copy of a command's descriptor; containers forbid that
}

func (k kernel) brokers() bool { return k.noBroker == nil }

func probeKernel() kernel {
	k := kernel{landlock: landlockABI(), noBroker: probeBroker()}
	if fd, err := borrowFile(os.Getpid(), 0); err == nil {
		k.borrowsFiles = true
		unix.Close(fd)
	}
	return k
}

func probeBroker() error {
	setting, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // there may be no Yama
	if scope, _ := strconv.Atoi(strings.TrimSpace(string(setting))); scope > 1 {
		return errors.New("kernel.yama.ptrace_scope is above 1")
	}
	b := make([]byte, 1)
	local, remote := unix.Iovec{Base: &b[0], Len: 1}, unix.RemoteIovec{Base: uintptr(unsafe.Pointer(&b[0])), Len: 1}
	if _, err := unix.ProcessVMReadv(os.Getpid(), []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0); err != nil {
		return fmt.Errorf("process_vm_readv: %w", err)
	}
	result := make(chan error)
	onDisposableThread(func() {
		listener, err := seccomp.Listen(nil)
		if err == nil {
			listener.Close()
		} else {
			err = fmt.Errorf("seccomp notification needs Linux 5.19, and no other user of it: %w", err)
		}
		result <- err
	})
	return <-result
}

var errNoLandlock = errors.New("the kernel has no Landlock (it needs Linux 5.13 or later with \"landlock\" in the " +
	"lsm= boot parameter; in a container, a seccomp profile that allows the landlock calls, as Docker's does since 23)")

// launchReduced starts a supervisor that has the privileges of a command, and can neither signal nor inspect a
// process outside its box. All its threads, and so all commands, share that outer Landlock domain.
func launchReduced(files []*os.File) (process *os.Process, err error) {
	abi := landlockABI()
	if abi == 0 {
		return nil, unavailable(Reduced, errNoLandlock)
	}
	launcher, err := startThread(func() error {
		if err := dropPrivileges(rootKeeps()); err != nil {
			return err
		}
		const something = unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_REFER // a ruleset may not be empty
		set, err := newRuleset(abi, something&handledAccess(abi), unix.LANDLOCK_SCOPE_SIGNAL|unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
		if err != nil {
			return err
		}
		defer set.close()
		set.allowPath("/", unix.LANDLOCK_ACCESS_FS_REFER)
		return set.enforce()
	})
	if err != nil {
		return nil, unavailable(Reduced, err)
	}
	defer launcher.stop()
	launcher.run(func() { process, err = launchSupervisor(files, &syscall.SysProcAttr{}) })
	return process, err
}

// reducedJail confines without namespaces. Landlock allows what the rules allow; what takes access
// away inside a Write rule, and what Landlock does not cover, is left to the broker.
type reducedJail struct {
	kernel      kernel
	hostNetwork bool
	scratch     string
	broker      *broker
	rules       layout
	present     layout             // those whose paths exist
	seen        map[string]version // what the spawner's ruleset was made from
}

// version tells whether a rule still holds the file at its path, or a listing is still complete.
type version struct {
	device, inode uint64
	listed        unix.Timespec
}

func newReducedJail(plan Plan, box boxID, private privateFolders) (jail, privateFolders, error) {
	shm := filepath.Join(plan.Scratch, "shm")
	private.rules = []Rule{{Path: private.home, Access: Write}, {Path: private.temp, Access: Write}, {Path: shm, Access: Write}, {Path: "/proc"}}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		private.rules = append(private.rules, Rule{Path: "/dev/" + name, Access: Write})
	}
	k := probeKernel()
	j := &reducedJail{kernel: k, hostNetwork: plan.HostNetwork, scratch: plan.Scratch, broker: newBroker(k, box, plan.HostNetwork)}
	j.broker.shm = shm
	return j, private, os.MkdirAll(shm, 0o700)
}

func (j *reducedJail) apply(rules layout) (bool, error) {
	if err := refuseCaches(slices.Collect(maps.Values(rules.rules))); err != nil {
		return false, err
	}
	changed := !maps.Equal(rules.rules, j.rules.rules)
	if j.rules = rules; changed {
		j.seen = nil
	}
	return j.refresh()
}

// refresh notices when the host has replaced a file: Landlock's rules hold files, not names.
func (j *reducedJail) refresh() (bool, error) {
	present, seen := layout{rules: map[string]Rule{}}, map[string]version{}
	var stat unix.Stat_t
	for path, r := range j.rules.rules {
		// Any other error counts as present, or a command would shed a rule by closing a folder above it.
		stat = unix.Stat_t{}
		if err := unix.Lstat(path, &stat); !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			present.set(r)
			seen[path] = version{device: stat.Dev, inode: stat.Ino}
		}
	}
	for path := range splitFolders(present) {
		if unix.Lstat(path, &stat) == nil {
			seen[path] = version{stat.Dev, stat.Ino, stat.Mtim}
		}
	}
	if maps.Equal(seen, j.seen) {
		return false, nil
	}
	j.present, j.seen = present, seen
	j.broker.policy.Store(newPathPolicy(present))
	return true, nil
}

// splitFolders returns the folders that lead to a hidden path from a Read rule. Landlock cannot make
// an exception, so each of their other entries gets a rule of its own.
func splitFolders(rules layout) map[string]bool {
	split := map[string]bool{}
	for path, r := range rules.rules {
		if r.Access != Hide || rules.insideWrite(path) {
			continue
		}
		for path != "/" {
			path = filepath.Dir(path)
			if above, ok := rules.find(path); ok && above.Access == Read {
				split[path] = true
			}
		}
	}
	return split
}

func (j *reducedJail) restrict(split map[string]bool, streams []*os.File) error {
	set, err := newRuleset(j.kernel.landlock, handledAccess(j.kernel.landlock), 0)
	if err != nil {
		return err
	}
	defer set.close()
	for path, r := range j.present.rules {
		if r.Access == Write {
			set.allowPath(path, writeAccess)
		} else if r.Access == Read && !split[path] {
			set.allowPath(path, readAccess)
		}
	}
	for folder := range split {
		set.allowPath(folder, unix.LANDLOCK_ACCESS_FS_READ_DIR)
		entries, _ := os.ReadDir(folder) // what cannot be listed stays closed
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name()); !split[path] && !j.present.names(path) && entry.Type() != os.ModeSymlink {
				set.allowPath(path, readAccess)
			}
		}
	}
	set.allowStreams(streams)
	return set.enforce()
}

// confineFiles splits no folder, since file operations apply Hide rules themselves.
func (j *reducedJail) confineFiles() error { return j.restrict(nil, nil) }

func (j *reducedJail) confineCommands(streams []*os.File) error {
	if err := j.restrict(splitFolders(j.present), streams); err != nil {
		return err
	}
	outside := j.scratch
	if _, covered := j.present.find(outside); covered {
		outside = ""
	}
	if err := checkOutOfReach(outside); err != nil {
		return err
	}
	if !j.kernel.brokers() {
		// Nothing would keep a change of mode or owner to the writable folders.
		kept := rootKeeps() &^ overOwners
		return errors.Join(dropPrivileges(kept), seccomp.Install(reducedFilter(j.kernel, j.hostNetwork, nil)), checkThread(kept))
	}
	client, err := j.broker.newClient(streams)
	if err != nil {
		return err
	}
	listener, err := seccomp.Listen(reducedFilter(j.kernel, j.hostNetwork, j.broker.filter()))
	if err != nil {
		client.close()
		return err
	}
	go client.serve(listener)
	return checkThread(rootKeeps())
}

func (j *reducedJail) listen(socket, port int) error {
	return j.broker.network.listenForAgent(socket, port)
}

func (*reducedJail) release() {}

// insideWrite reports whether any rule above path, however far, is a Write rule.
func (l layout) insideWrite(path string) bool {
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if l.rules[ruleKey(parent)].Access == Write {
			return true
		}
	}
	return false
}
