package seccomp

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Verdict is what a filter does with a call.
type Verdict uint32

// The verdicts.
const (
	Allow  Verdict = unix.SECCOMP_RET_ALLOW
	Notify Verdict = unix.SECCOMP_RET_USER_NOTIF // the listener answers
	Refuse         = Verdict(unix.SECCOMP_RET_ERRNO | unix.EPERM)
	// Absent makes a program fall back on an older call, whose arguments a filter can see.
	Absent = Verdict(unix.SECCOMP_RET_ERRNO | unix.ENOSYS)
	Ignore = Verdict(unix.SECCOMP_RET_ERRNO) // it succeeds, and does nothing
)

// Fail is the verdict that a call fails with errno.
func Fail(errno unix.Errno) Verdict { return Verdict(unix.SECCOMP_RET_ERRNO | errno) }

// Rule gives a verdict on a call if all its tests hold. The first such rule decides, and a call
// that has none is allowed.
type Rule struct {
	call    uintptr
	verdict Verdict
	tests   []Test
}

// On returns a rule.
func On(call uintptr, v Verdict, tests ...Test) Rule { return Rule{call, v, tests} }

// OnEach returns a rule without tests for each call.
func OnEach(v Verdict, calls ...uintptr) []Rule {
	rules := make([]Rule, len(calls))
	for i, call := range calls {
		rules[i] = On(call, v)
	}
	return rules
}

// Test looks at the low half of an argument, which is all that the kernel reads of an int.
type Test struct {
	offset, mask, value uint32
	equal               bool
}

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

// Is tests that an argument, counted from zero, has a value.
func Is(arg int, value uint32) Test { return Masked(arg, ^uint32(0), value) }

// Has tests that an argument has all of bits.
func Has(arg int, bits uint32) Test { return Masked(arg, bits, bits) }

// Masked tests that some bits of an argument have a value.
func Masked(arg int, mask, value uint32) Test {
	return Test{offsetArgs + 8*uint32(arg), mask, value, true}
}

// Not returns the opposite test.
func (t Test) Not() Test { t.equal = !t.equal; return t }

// High returns the test for the other half of the argument.
func (t Test) High() Test { t.offset += 4; return t }

// lastKnown is the newest call that the rules were written for. Later ones are Absent, since one
// may do what an older one is refused for; so are those of the x32 ABI.
const lastKnown = unix.SYS_FILE_GETATTR

// assemble turns rules into a program for one architecture. Calls of any other, such as 32-bit
// ones, have other numbers and would pass unseen.
func assemble(arch uint32, rules []Rule) []unix.SockFilter {
	const (
		load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		and     = unix.BPF_ALU | unix.BPF_AND | unix.BPF_K
		equal   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		greater = unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K
		give    = unix.BPF_RET | unix.BPF_K
	)
	program := []unix.SockFilter{
		{Code: load, K: offsetArch},
		{Code: equal, K: arch, Jt: 1},
		{Code: give, K: unix.SECCOMP_RET_KILL_PROCESS},
		{Code: load, K: offsetCall},
		{Code: greater, K: lastKnown, Jf: 1},
		{Code: give, K: uint32(Absent)},
	}
	for _, r := range rules {
		const testSize = 3
		toEnd := uint8(testSize*len(r.tests) + 1)
		program = append(program, unix.SockFilter{Code: equal, K: uint32(r.call), Jf: toEnd})
		for _, t := range r.tests {
			toEnd -= testSize
			compare := unix.SockFilter{Code: equal, K: t.value, Jt: toEnd}
			if t.equal {
				compare.Jt, compare.Jf = 0, toEnd
			}
			program = append(program, unix.SockFilter{Code: load, K: t.offset}, unix.SockFilter{Code: and, K: t.mask}, compare)
		}
		program = append(program, unix.SockFilter{Code: give, K: uint32(r.verdict)})
		if len(r.tests) > 0 {
			program = append(program, unix.SockFilter{Code: load, K: offsetCall})
		}
	}
	return append(program, unix.SockFilter{Code: give, K: uint32(Allow)})
}

// Install confines the calling thread and its future children, for good.
func Install(rules []Rule) error {
	_, err := install(rules, 0)
	return err
}

// AllowOnly confines every thread of this process, for good. A call that has no rule is Absent.
func AllowOnly(rules []Rule) error {
	runtime.LockOSThread() // the thread that installs a filter must itself have given up new privileges
	defer runtime.UnlockOSThread()
	_, err := installWith(rules, Absent, unix.SECCOMP_FILTER_FLAG_TSYNC|unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH)
	return err
}

func install(rules []Rule, flags uintptr) (int, error) { return installWith(rules, Allow, flags) }

func installWith(rules []Rule, otherwise Verdict, flags uintptr) (int, error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return 0, fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("forbid new privileges: %w", err)
	}
	program := assemble(arch, rules)
	program[len(program)-1].K = uint32(otherwise)
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	// Without this flag, kernels before 5.16 also slow a filtered process down against Spectre.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, fmt.Errorf("install a seccomp filter: %w", errno)
	}
	return int(fd), nil
}
