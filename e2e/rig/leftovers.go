package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"kilogo/internal/subtree"
)

// racing reports whether the tests, and so the binary, are built with the race detector.
func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Memory returns a bound on the binary's memory, with room for the race detector if that is on.
func Memory(bound int) int {
	if racing() {
		return 5 * bound
	}
	return bound
}

// raceOptions has reports written to base, where they are found even if the program is killed.
func raceOptions(base string) string {
	return "GORACE=atexit_sleep_ms=0 log_path='" + filepath.Join(base, "race") + "'"
}

// leftovers reports the data races of the programs that ran in base, and the processes that outlive them.
func leftovers(base string) (err error) {
	reports, _ := filepath.Glob(filepath.Join(base, "race.*"))
	for _, name := range reports {
		report, _ := os.ReadFile(name)
		err = errors.Join(err, fmt.Errorf("the race detector reports:\n%.8000s", report))
	}
	// A process that was told to end may need a moment for it.
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		left := processesOf(base)
		if len(left) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return errors.Join(err, fmt.Errorf("processes outlive the test: %q", left))
		}
	}
}

// processesOf returns the command lines of those that work in base or have their home there. It
// finds none on a system without /proc.
func processesOf(base string) (lines []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		dir, _ := os.Readlink(process + "/cwd")
		if dir == "" || filepath.Base(process) == fmt.Sprint(os.Getpid()) {
			continue
		}
		if env, _ := os.ReadFile(process + "/environ"); subtree.Has(base, dir) || strings.Contains(string(env), "HOME="+base+"/") {
			line, _ := os.ReadFile(process + "/cmdline")
			lines = append(lines, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return lines
}
