// Package testenv lets a test state what it needs of the machine, and of its own setup.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Need skips the test unless available. With KILOGO_TEST_STRICT=1, as in CI, it fails instead, so
// that a green run means that everything ran.
func Need(t testing.TB, available bool, what string) {
	t.Helper()
	switch {
	case available:
	case os.Getenv("KILOGO_TEST_STRICT") == "1":
		t.Fatalf("this test needs %s", what)
	default:
		t.Skipf("this test needs %s", what)
	}
}

// Program returns the path of a program that the test needs.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, err == nil, name+" on PATH")
	return path
}

// Must ends the test if one of its steps has failed.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
