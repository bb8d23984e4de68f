package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// verdict is what a seccomp filter returns.
type verdict uint32

const (
	allow  verdict = unix.SECCOMP_RET_ALLOW
	refuse         = verdict(unix.SECCOMP_RET_ERRNO | unix.EPERM)
	// absent makes a program fall back on an older call, whose arguments a filter can see.
	absent   = verdict(unix.SECCOMP_RET_ERRNO | unix.ENOSYS)
	noFamily = verdict(unix.SECCOMP_RET_ERRNO | unix.EAFNOSUPPORT)
)

// callRule gives a verdict on a system call if all its tests hold. The first such rule decides, and
// a call that has none is allowed.
type callRule struct {
	call    uintptr
	verdict verdict
	tests   []argTest
}

// argTest compares the masked half of an argument with a value.
type argTest struct {
	offset, mask, value uint32
	equal               bool
}

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

// The tests look at an argument's low half, as the kernel does for an int.
func argIs(arg, value uint32) argTest { return argMasked(arg, ^uint32(0), value) }

func argMasked(arg, mask, value uint32) argTest {
	return argTest{offsetArgs + 8*arg, mask, value, true}
}

func (t argTest) not() argTest  { t.equal = !t.equal; return t }
func (t argTest) high() argTest { t.offset += 4; return t }

func on(call uintptr, v verdict, tests ...argTest) callRule { return callRule{call, v, tests} }

func onEach(v verdict, calls ...uintptr) []callRule {
	rules := make([]callRule, len(calls))
	for i, call := range calls {
		rules[i] = on(call, v)
	}
	return rules
}

// commonFilter refuses what reaches past a sandbox, or is a common way into the kernel. Most of
// what needs a capability is left out, since commands have none.
func commonFilter() []callRule {
	newUser := argMasked(0, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER)
	rules := []callRule{
		on(unix.SYS_CLONE, refuse, newUser),
		on(unix.SYS_UNSHARE, refuse, newUser),
		// Typing into the user's terminal, or changing how it works.
		on(unix.SYS_IOCTL, refuse, argIs(1, unix.TIOCSTI)),
		on(unix.SYS_IOCTL, refuse, argIs(1, unix.TIOCLINUX)),
		on(unix.SYS_IOCTL, refuse, argIs(1, unix.TIOCSETD)),
		// Limits may be read, and a process may set its own, except for the tag.
		on(unix.SYS_SETRLIMIT, refuse, argIs(0, tagResource)),
		on(unix.SYS_PRLIMIT64, allow, argIs(2, 0), argIs(2, 0).high()),
		on(unix.SYS_PRLIMIT64, refuse, argIs(1, tagResource)),
		on(unix.SYS_PRLIMIT64, refuse, argIs(0, 0).not()),
	}
	rules = append(rules, onEach(absent, unix.SYS_CLONE3,
		unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER)...)
	return append(rules, onEach(refuse,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_FANOTIFY_INIT,
		unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_SETNS,
		unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
		unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_OPEN_BY_HANDLE_AT,
		unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_QUOTACTL,
	)...)
}

// namespaceSockets allows the families that a network namespace contains. A vsock, for one, would
// reach the machine's hypervisor from any.
func namespaceSockets() []callRule {
	return []callRule{
		on(unix.SYS_SOCKET, allow, argIs(0, unix.AF_UNIX)),
		on(unix.SYS_SOCKET, allow, argIs(0, unix.AF_INET)),
		on(unix.SYS_SOCKET, allow, argIs(0, unix.AF_INET6)),
		on(unix.SYS_SOCKET, allow, argIs(0, unix.AF_NETLINK), argIs(2, unix.NETLINK_ROUTE)),
		on(unix.SYS_SOCKET, allow, argIs(0, unix.AF_NETLINK), argIs(2, unix.NETLINK_SOCK_DIAG)),
		on(unix.SYS_SOCKET, noFamily),
		on(unix.SYS_SOCKETPAIR, noFamily, argIs(0, unix.AF_UNIX).not()),
	}
}

// assemble turns rules into a BPF program for one architecture. Calls of any other, such as 32-bit
// ones, have other numbers and would pass unseen.
func assemble(arch uint32, rules []callRule) []unix.SockFilter {
	const (
		load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		and     = unix.BPF_ALU | unix.BPF_AND | unix.BPF_K
		equal   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		atLeast = unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K
		give    = unix.BPF_RET | unix.BPF_K
		x32Bit  = 0x40000000
	)
	program := []unix.SockFilter{
		{Code: load, K: offsetArch},
		{Code: equal, K: arch, Jt: 1},
		{Code: give, K: unix.SECCOMP_RET_KILL_PROCESS},
		{Code: load, K: offsetCall},
		{Code: atLeast, K: x32Bit, Jf: 1},
		{Code: give, K: uint32(absent)},
	}
	for _, r := range rules {
		const testSize = 3
		body := uint8(testSize*len(r.tests) + 1)
		program = append(program, unix.SockFilter{Code: equal, K: uint32(r.call), Jf: body})
		for _, t := range r.tests {
			body -= testSize
			compare := unix.SockFilter{Code: equal, K: t.value, Jt: body}
			if t.equal {
				compare.Jt, compare.Jf = 0, body
			}
			program = append(program, unix.SockFilter{Code: load, K: t.offset}, unix.SockFilter{Code: and, K: t.mask}, compare)
		}
		program = append(program, unix.SockFilter{Code: give, K: uint32(r.verdict)})
		if len(r.tests) > 0 {
			program = append(program, unix.SockFilter{Code: load, K: offsetCall})
		}
	}
	return append(program, unix.SockFilter{Code: give, K: uint32(allow)})
}

// installFilter confines the calling thread, and returns the listener if flags ask for one.
func installFilter(rules []callRule, flags uintptr) (int, error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return 0, fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	program := assemble(arch, rules)
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	// Without this flag, kernels before 5.16 also slow a filtered process down against Spectre.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, fmt.Errorf("install a seccomp filter: %w", errno)
	}
	return int(listener), nil
}
