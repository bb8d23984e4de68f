//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"kilogo/e2e/loopback"
)

// trialVariable holds a trial, in the copy of this program that is to run it.
const trialVariable = "KILOGO_COMPARE_TRIAL"

// isolated runs the trial in a process and a network namespace of its own.
func (t trial) isolated(ctx context.Context) (result, error) {
	encoded, err := json.Marshal(t)
	if err != nil {
		return result{}, err
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH"), trialVariable + "=" + string(encoded)}, &complaint
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWUSER, AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		}
	}
	output, err := cmd.Output()
	if err != nil && cmd.ProcessState == nil {
		return result{}, fmt.Errorf("cannot make a network namespace; allow user namespaces, or run as root: %w", err)
	}
	if err != nil {
		return result{}, errors.New(strings.TrimSpace(complaint.String()))
	}
	var r result
	return r, json.Unmarshal(output, &r)
}

// serveTrial is the other side of isolated. It returns only in the first process.
func serveTrial() {
	encoded := os.Getenv(trialVariable)
	if encoded == "" {
		return
	}
	runtime.LockOSThread() // capabilities are a thread's, and this one starts the agent
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var t trial
	var r result
	err := errors.Join(json.Unmarshal([]byte(encoded), &t), loopback.Raise(),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)) // so that an agent's daemons stay in the tree
	if err == nil {
		r, err = t.run(ctx)
	}
	endDescendants()
	stop()
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(r)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// flush keeps a run from paying for the writes before it.
func flush(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Syncfs(int(folder.Fd()))
}
