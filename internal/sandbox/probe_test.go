//go:build linux

package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// probe is this test binary as a command in a box. It prints what it got, "ok" or an error's name.
func probe(action string, args []string) {
	err := probes[action](args)
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		fmt.Println(unix.ErrnoName(errno))
	} else if err != nil {
		fmt.Println(err)
	} else {
		fmt.Println("ok")
	}
	os.Exit(0)
}

var probes = map[string]func(args []string) error{
	"call": func(args []string) error {
		var n [4]uintptr
		for i, arg := range args {
			value, _ := strconv.ParseUint(arg, 0, 64)
			n[i] = uintptr(value)
		}
		return errnoError(unix.Syscall(n[0], n[1], n[2], n[3]))
	},
	"retag": func([]string) error {
		return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: 1, Max: unix.RLIM_INFINITY})
	},
	"type": func([]string) error {
		key := byte('x')
		return errnoError(unix.Syscall(unix.SYS_IOCTL, 0, unix.TIOCSTI, uintptr(unsafe.Pointer(&key))))
	},
	"rename": func(args []string) error { return os.Rename(args[0], args[1]) },
	"allocate": func([]string) error {
		_, err := unix.Mmap(-1, 0, 2<<30, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		return err
	},
	"serve": func(args []string) error {
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		fmt.Println(listener.Addr())
		greet(listener, "inside")
		return nil
	},
	"fetch": func(args []string) error {
		conn, err := net.Dial(args[0], args[1])
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	},
}

func errnoError(_, _ uintptr, errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func greet(listener net.Listener, name string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		fmt.Fprint(conn, name, " ")
		conn.Close()
	}
}
