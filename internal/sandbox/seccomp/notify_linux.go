package seccomp

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Listener receives the calls whose verdict is Notify.
type Listener struct {
	file *os.File
	fd   uintptr
}

// Listen is Install for rules that may Notify. It needs Linux 5.19: before that a signal could
// restart a call that had already been carried out. It fails if an outer filter has a listener.
func Listen(rules []Rule) (*Listener, error) {
	fd, err := install(rules, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if err != nil {
		return nil, err
	}
	// Since Linux 6.6 this hands the processor straight back and forth.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return &Listener{os.NewFile(uintptr(fd), "seccomp"), uintptr(fd)}, nil
}

// Close makes the calls fail that would have come to l.
func (l *Listener) Close() { l.file.Close() }

// Call is a system call that waits for one answer.
type Call struct {
	Number   uintptr
	Thread   int
	Args     [6]uint64
	id       uint64
	listener *Listener
}

// The kernel's structures.
type (
	notification struct {
		id     uint64
		thread uint32
		_      uint32
		number int32
		_      uint32
		_      uint64
		args   [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addition struct {
		id                          uint64
		flags, source, _, fileFlags uint32
	}
)

func (l *Listener) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, l.fd, request, uintptr(arg))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// Serve hands each call to handle until the last filtered thread has ended. It needs a goroutine
// of its own.
func (l *Listener) Serve(handle func(*Call)) {
	defer l.Close()
	// If a signal interrupted ReturnFile, the call would return 0 and no file.
	runtime.LockOSThread()
	var all unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil) != nil {
		return
	}
	for {
		// Receiving alone would wait for ever, on older kernels, when nobody is left.
		ready := []unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n notification
		if _, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); err == nil { // else the caller has died
			handle(&Call{Number: uintptr(n.number), Thread: int(n.thread), Args: n.args, id: n.id, listener: l})
		}
	}
}

// answer runs an ioctl that may come late, when the listener's number could be another file's.
func (c *Call) answer(request uintptr, arg unsafe.Pointer) (result int, err error) {
	raw, err := c.listener.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	if closed := raw.Control(func(uintptr) { result, err = c.listener.ioctl(request, arg) }); closed != nil {
		return 0, closed
	}
	return result, err
}

// Int returns an argument that is an int.
func (c *Call) Int(arg int) int { return int(int32(c.Args[arg])) }

// Check fails if the caller has died. Until then, what was read by its number was its own.
func (c *Call) Check() error {
	_, err := c.answer(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err
}

// Bytes copies the memory that an argument points to.
func (c *Call) Bytes(arg, size int) ([]byte, error) {
	buf := make([]byte, size)
	if c.read(buf, c.Args[arg]) < size {
		return nil, unix.EFAULT
	}
	return buf, nil
}

// String copies the path or name that an argument points to.
func (c *Call) String(arg int) (string, error) {
	for _, size := range []int{256, unix.PathMax} {
		buf := make([]byte, size)
		n := c.read(buf, c.Args[arg])
		if end := bytes.IndexByte(buf[:n], 0); end >= 0 {
			return string(buf[:end]), nil
		}
		if n < size {
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}

// read stops at the first page that is not mapped.
func (c *Call) read(buf []byte, address uint64) int {
	if len(buf) == 0 {
		return 0
	}
	local := unix.Iovec{Base: &buf[0]}
	local.SetLen(len(buf))
	n, _ := unix.ProcessVMReadv(c.Thread, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buf)}}, 0)
	return max(n, 0)
}

// Return ends the call with value, or with err.
func (c *Call) Return(value int, err error) {
	r := response{value: int64(value)}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		r.errno = -int32(errno)
	} else if err != nil {
		r.errno = -int32(unix.EACCES)
	}
	c.respond(r)
}

// Continue lets the kernel carry the call out. It reads the caller's memory and descriptors anew,
// which another thread may have changed: only what was checked in the arguments themselves holds.
func (c *Call) Continue() {
	c.respond(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

// Give copies fd into the caller, and returns its number there. The call still waits.
func (c *Call) Give(fd int, closeOnExec bool) (int, error) { return c.add(fd, closeOnExec, 0) }

// ReturnFile is Give and Return in one step, which is quicker. It must be called from Serve's goroutine.
func (c *Call) ReturnFile(fd int, closeOnExec bool) error {
	_, err := c.add(fd, closeOnExec, unix.SECCOMP_ADDFD_FLAG_SEND)
	return err
}

func (c *Call) add(fd int, closeOnExec bool, flags uint32) (int, error) {
	a := addition{id: c.id, flags: flags, source: uint32(fd)}
	if closeOnExec {
		a.fileFlags = unix.O_CLOEXEC
	}
	return c.answer(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&a))
}

func (c *Call) respond(r response) {
	r.id = c.id
	_, _ = c.answer(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // the caller may have died
}
