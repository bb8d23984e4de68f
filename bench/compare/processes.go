//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may be gone
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

// endDescendants ends what the agent left running, so that it cannot slow the next one.
func endDescendants() {
	for {
		for _, pid := range descendants(os.Getpid()) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended already
		}
		if _, err := syscall.Wait4(-1, nil, 0, nil); err == syscall.ECHILD {
			return
		}
	}
}

// residentBytes adds up the resident memory of this process's descendants.
func residentBytes() (total int) {
	// These count from the field after the program's name: see proc_pid_stat(5).
	const flagsField, residentField, forkedWithoutExec = 6, 21, 0x40
	for _, pid := range descendants(os.Getpid()) {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // the process may be gone
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) <= residentField {
			continue
		}
		// Until it starts its own program, a child shows its parent's memory.
		if flags, _ := strconv.Atoi(fields[flagsField]); flags&forkedWithoutExec == 0 {
			pages, _ := strconv.Atoi(fields[residentField])
			total += pages * os.Getpagesize()
		}
	}
	return total
}

// watchMemory samples until the function that it returns is called, which gives the peak.
func watchMemory() (peak func() int) {
	stop, highest := make(chan struct{}), make(chan int)
	go func() {
		for most := 0; ; most = max(most, residentBytes()) {
			select {
			case <-stop:
				highest <- most
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	return func() int {
		close(stop)
		return <-highest
	}
}
