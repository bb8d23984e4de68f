// Package loopback keeps a test or a benchmark in a network from which nothing can call home.
package loopback

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const isolated = "KILOGO_TEST_ISOLATED"

// Only starts the program again in a network that has only loopback, and returns only there.
func Only() {
	if os.Getenv(isolated) == "" {
		again := exec.Command(os.Args[0], os.Args[1:]...)
		again.Env, again.Stdout, again.Stderr = append(os.Environ(), isolated+"=1"), os.Stdout, os.Stderr
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if err := again.Run(); again.ProcessState == nil {
			fmt.Fprintln(os.Stderr, "these tests need user and network namespaces:", err)
		}
		os.Exit(again.ProcessState.ExitCode())
	}
	if err := Raise(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot bring loopback up:", err)
		os.Exit(1)
	}
}

// Raise brings up the loopback interface of a new network namespace.
func Raise() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
