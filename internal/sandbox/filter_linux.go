package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"

	"kilogo/internal/sandbox/seccomp"
)

// commonFilter refuses what reaches past a sandbox, or is a common way into the kernel. Most of
// what needs a capability is left out, since commands have at most those over file modes.
func commonFilter() []seccomp.Rule {
	return slices.Concat([]seccomp.Rule{
		seccomp.On(unix.SYS_CLONE, seccomp.Refuse, seccomp.Has(0, unix.CLONE_NEWUSER)),
		seccomp.On(unix.SYS_UNSHARE, seccomp.Refuse, seccomp.Has(0, unix.CLONE_NEWUSER)),
		// Limits may be read, and a process may set its own, except for the tag.
		seccomp.On(unix.SYS_SETRLIMIT, seccomp.Refuse, seccomp.Is(0, tagResource)),
		seccomp.On(unix.SYS_PRLIMIT64, seccomp.Allow, seccomp.Is(2, 0), seccomp.Is(2, 0).High()),
		seccomp.On(unix.SYS_PRLIMIT64, seccomp.Refuse, seccomp.Is(1, tagResource)),
		seccomp.On(unix.SYS_PRLIMIT64, seccomp.Refuse, seccomp.Is(0, 0).Not()),
		seccomp.On(unix.SYS_SOCKETPAIR, seccomp.Fail(unix.EAFNOSUPPORT), seccomp.Is(0, unix.AF_UNIX).Not()),
	},
		// Typing into the user's terminal, or changing how it works.
		refuseValues(unix.SYS_IOCTL, 1, unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCSETD),
		seccomp.OnEach(seccomp.Absent, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		seccomp.OnEach(seccomp.Refuse,
			unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
			unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_FANOTIFY_INIT,
			unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_SETNS,
			unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
			unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_OPEN_BY_HANDLE_AT,
			unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_QUOTACTL,
		))
}

func refuseValues(call uintptr, arg int, values ...uint32) (rules []seccomp.Rule) {
	for _, value := range values {
		rules = append(rules, seccomp.On(call, seccomp.Refuse, seccomp.Is(arg, value)))
	}
	return rules
}

// fullFilter adds that sockets must be of a family that a network namespace contains. A vsock, for
// one, would reach the machine's hypervisor from any.
func fullFilter() []seccomp.Rule {
	return append(commonFilter(),
		seccomp.On(unix.SYS_SOCKET, seccomp.Allow, seccomp.Is(0, unix.AF_UNIX)),
		seccomp.On(unix.SYS_SOCKET, seccomp.Allow, seccomp.Is(0, unix.AF_INET)),
		seccomp.On(unix.SYS_SOCKET, seccomp.Allow, seccomp.Is(0, unix.AF_INET6)),
		seccomp.On(unix.SYS_SOCKET, seccomp.Allow, seccomp.Is(0, unix.AF_NETLINK), seccomp.Is(2, unix.NETLINK_ROUTE)),
		seccomp.On(unix.SYS_SOCKET, seccomp.Allow, seccomp.Is(0, unix.AF_NETLINK), seccomp.Is(2, unix.NETLINK_SOCK_DIAG)),
		seccomp.On(unix.SYS_SOCKET, seccomp.Fail(unix.EAFNOSUPPORT)),
	)
}

// Requests of ioctl that x/sys does not name.
const (
	ioctlSetOwner      = 0x8901     // FIOSETOWN
	ioctlSetAttributes = 0x401c5820 // FS_IOC_FSSETXATTR
)

// reducedFilter stands in for the namespaces. brokered are the broker's rules, if there is one.
func reducedFilter(k kernel, hostNetwork bool, brokered []seccomp.Rule) []seccomp.Rule {
	rules := slices.Concat(commonFilter(),
		// The user's other programs keep their shared memory and queues here.
		seccomp.OnEach(seccomp.Refuse, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP,
			unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
		seccomp.OnEach(seccomp.Absent, unix.SYS_OPENAT2, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT),
		// Flags that a file open for reading accepts, and signals by way of a file.
		refuseValues(unix.SYS_IOCTL, 1, unix.FS_IOC_SETFLAGS, ioctlSetAttributes, unix.FS_IOC_ENABLE_VERITY, ioctlSetOwner, unix.SIOCSPGRP),
		refuseValues(unix.SYS_FCNTL, 1, unix.F_SETSIG, unix.F_SETOWN_EX),
		reducedSockets(k, hostNetwork))
	for _, open := range openCalls() { // Landlock before version 3 takes this for reading
		rules = append(rules, seccomp.On(open.number, seccomp.Refuse, seccomp.Masked(open.flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_TRUNC)),
			seccomp.On(open.number, seccomp.Refuse, seccomp.Has(open.flags, unix.O_ACCMODE|unix.O_TRUNC)))
	}
	rules = append(rules, brokered...)
	if k.landlock < abiTruncate {
		rules = append(rules, seccomp.On(unix.SYS_TRUNCATE, seccomp.Refuse))
	}
	return rules
}

// reducedSockets allows only sockets that get nowhere without connect or listen, which the broker
// carries out. Landlock's own network rules know ports but not addresses, so they are of no use.
func reducedSockets(k kernel, hostNetwork bool) []seccomp.Rule {
	ofType := func(kind uint32) seccomp.Test { return seccomp.Masked(1, 0xf, kind) }
	rules := []seccomp.Rule{
		seccomp.On(unix.SYS_SOCKET, seccomp.Allow, seccomp.Is(0, unix.AF_NETLINK), seccomp.Is(2, unix.NETLINK_ROUTE)),
	}
	create := seccomp.Allow
	if k.brokers() && !k.borrowsFiles {
		create = seccomp.Notify
	}
	local := []seccomp.Test{ofType(unix.SOCK_STREAM), ofType(unix.SOCK_SEQPACKET)}
	if k.landlock >= abiUnixSockets { // a datagram names its target in memory, where only Landlock looks
		local = append(local, ofType(unix.SOCK_DGRAM))
	}
	for _, kind := range local {
		rules = append(rules, seccomp.On(unix.SYS_SOCKETPAIR, seccomp.Allow, kind))
		if k.brokers() || k.landlock >= abiUnixSockets {
			rules = append(rules, seccomp.On(unix.SYS_SOCKET, create, seccomp.Is(0, unix.AF_UNIX), kind))
		}
	}
	for _, family := range []seccomp.Test{seccomp.Is(0, unix.AF_INET), seccomp.Is(0, unix.AF_INET6)} {
		if hostNetwork {
			rules = append(rules, seccomp.On(unix.SYS_SOCKET, create, family))
		} else if k.brokers() { // not MPTCP, and not UDP
			rules = append(rules, seccomp.On(unix.SYS_SOCKET, create, family, ofType(unix.SOCK_STREAM), seccomp.Is(2, 0)),
				seccomp.On(unix.SYS_SOCKET, create, family, ofType(unix.SOCK_STREAM), seccomp.Is(2, unix.IPPROTO_TCP)))
		}
	}
	rules = append(rules, seccomp.OnEach(seccomp.Fail(unix.EAFNOSUPPORT), unix.SYS_SOCKET, unix.SYS_SOCKETPAIR)...)
	if hostNetwork {
		return rules
	}
	// Fast Open connects without connect, and these options send a packet elsewhere than it is addressed.
	rules = append(rules,
		seccomp.On(unix.SYS_SENDTO, seccomp.Fail(unix.EOPNOTSUPP), seccomp.Has(3, unix.MSG_FASTOPEN)),
		seccomp.On(unix.SYS_SENDMSG, seccomp.Fail(unix.EOPNOTSUPP), seccomp.Has(2, unix.MSG_FASTOPEN)),
		seccomp.On(unix.SYS_SENDMMSG, seccomp.Fail(unix.EOPNOTSUPP), seccomp.Has(3, unix.MSG_FASTOPEN)))
	for _, option := range [][2]uint32{
		{unix.SOL_SOCKET, unix.SO_BINDTODEVICE}, {unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX}, {unix.SOL_IP, unix.IP_OPTIONS},
		{unix.SOL_IPV6, unix.IPV6_RTHDR}, {unix.SOL_IPV6, unix.IPV6_2292PKTOPTIONS},
	} {
		rules = append(rules, seccomp.On(unix.SYS_SETSOCKOPT, seccomp.Refuse, seccomp.Is(1, option[0]), seccomp.Is(2, option[1])))
	}
	return rules
}
