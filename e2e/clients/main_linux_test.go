//go:build e2e

// Package clients_test drives kilogo with the programs that others publish for its protocols.
package clients_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

const isolated = "KILOGO_TEST_ISOLATED"

// TestMain runs the tests again in a network that has only loopback, where Kilo cannot call home.
func TestMain(m *testing.M) {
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
	if err := raiseLoopback(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot bring loopback up:", err)
		os.Exit(1)
	}
	os.Exit(rig.Main(m))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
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

// installed returns the path of a file of one of the packages in package.json.
func installed(t *testing.T, name string) string {
	path, _ := filepath.Abs(filepath.Join("node_modules", name))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run `npm ci --ignore-scripts` in e2e/clients, on x86-64 with Node 22 or later", err)
	}
	return path
}

// node runs one of this folder's scripts in the rig's project, where `kilo` is kilogo.
func node(t *testing.T, r *rig.Rig, script string) {
	installed(t, ".package-lock.json")
	script, _ = filepath.Abs(script)
	if err := os.Symlink(rig.Binary(), filepath.Join(r.Base, "kilo")); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "node"), script)
	cmd.Dir, cmd.Env = r.Dir, append(slices.Clone(r.Env), "PATH="+r.Base+":"+os.Getenv("PATH"), "KILO_SERVER_PASSWORD="+rig.Password)
	r.Finish(cmd).OK("finished")
}
