package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// WithoutLeaks runs a package's tests, and fails them if a goroutine or an open file is left.
func WithoutLeaks(m *testing.M) int {
	before := openFiles()
	if code := m.Run(); code != 0 {
		return code
	}
	leaks := func() error {
		if left := slices.DeleteFunc(openFiles(), func(file string) bool { return slices.Contains(before, file) }); len(left) > 0 {
			return fmt.Errorf("the tests leave open: %s", left)
		}
		return goleak.Find()
	}
	// What was told to end may need a moment for it.
	for deadline := time.Now().Add(10 * time.Second); leaks() != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			fmt.Fprintln(os.Stderr, leaks())
			return 1
		}
	}
	return 0
}

// openFiles leaves out the runtime's poller, and the pipes that io.Copy keeps for reuse, which are
// open at both ends. It finds none on a system without /proc.
func openFiles() (files []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		file, err := os.Readlink(link)
		if at := slices.Index(files, file); at >= 0 && strings.HasPrefix(file, "pipe:") {
			files = slices.Delete(files, at, at+1)
		} else if err == nil && !strings.HasPrefix(file, "anon_inode:[event") {
			files = append(files, file)
		}
	}
	return files
}
