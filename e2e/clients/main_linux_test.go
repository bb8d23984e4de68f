//go:build e2e

// Package clients_test drives kilogo with the programs that others publish for its protocols.
package clients_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"kilogo/e2e/loopback"
	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// TestMain keeps Kilo from calling home.
func TestMain(m *testing.M) {
	loopback.Only()
	os.Exit(rig.Main(m))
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
