//go:build linux

package sandbox_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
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

// Only here is the goroutine of TestMain sure to be on the main thread.
func init() {
	if slices.Contains(os.Args, "serve-without-main-thread") {
		runtime.LockOSThread()
	}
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
	// The two races change an argument while the call is being decided on.
	"race-open": func(args []string) error {
		path := append([]byte(args[0]), 0)
		go flip(path, args[0], args[1])
		for range races {
			here := unix.AT_FDCWD
			fd, _, errno := unix.Syscall(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(&path[0])), unix.O_RDONLY)
			if errno == 0 {
				if content := drain(fd); content == "secret" {
					return errors.New("won")
				}
			}
		}
		return nil
	},
	"race-connect": func(args []string) error {
		raw := func(address string) string {
			port := netip.MustParseAddrPort(address).Port()
			return string([]byte{unix.AF_INET, 0, byte(port >> 8), byte(port), 127, 0, 0, 1, 15: 0})
		}
		address := []byte(raw(args[0]))
		go flip(address, raw(args[0]), raw(args[1]))
		for range races / 10 {
			fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
			if err != nil {
				return err
			}
			_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
			if drain(uintptr(fd)) == "host " {
				return errors.New("won")
			}
		}
		return nil
	},
	"rebind": func([]string) error { // how programs find a free port
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		err = errors.Join(err, unix.Bind(fd, &unix.SockaddrInet4{}))
		address, _ := unix.Getsockname(fd)
		unix.Close(fd)
		fd, _ = unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		return errors.Join(err, unix.Bind(fd, address), unix.Listen(fd, 1), unix.Listen(fd, 2))
	},
	"listen-unbound": func([]string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err := errors.Join(err, unix.Listen(fd, 1)); err != nil {
			return err
		}
		address, err := unix.Getsockname(fd)
		fmt.Print(address.(*unix.SockaddrInet4).Addr)
		return err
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
	"serve-without-main-thread": func([]string) error {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return err
		}
		go func() {
			for stat := []byte{}; !bytes.Contains(stat, []byte(") Z ")); {
				stat, _ = os.ReadFile("/proc/self/stat")
			}
			fmt.Println(listener.Addr())
			greet(listener, "inside")
		}()
		return errnoError(unix.Syscall(unix.SYS_EXIT, 0, 0, 0))
	},
	"fetch": func(args []string) error {
		conn, err := net.Dial(args[0], args[1])
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	},
}

const races = 1000

//go:norace
func flip(shared []byte, a, b string) {
	for {
		for _, value := range []string{a, b} {
			for i := range len(value) {
				shared[i] = value[i]
			}
		}
	}
}

func drain(fd uintptr) string {
	file := os.NewFile(fd, "")
	defer file.Close()
	content, _ := io.ReadAll(file)
	return string(content)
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
