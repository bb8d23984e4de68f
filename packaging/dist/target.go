package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

// target is a platform, and the C compiler for it, if there is one.
type target struct {
	os, arch string
	cc       string
}

func platforms() []string {
	return []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64", "windows-amd64", "windows-arm64"}
}

// findTarget takes the compiler from CC_<os>_<arch>, where "none" asks for a build without. For the
// host it defaults to the system's.
func findTarget(name string, getenv func(string) string) (target, error) {
	host := runtime.GOOS + "-" + runtime.GOARCH
	if name == "host" {
		name = host
	}
	if !slices.Contains(platforms(), name) {
		return target{}, fmt.Errorf("%q is no target; use host or one of %s", name, strings.Join(platforms(), ", "))
	}
	var t target
	t.os, t.arch, _ = strings.Cut(name, "-")
	switch t.cc = getenv(t.compilerVariable()); {
	case t.cc == "none":
		t.cc = ""
	case t.cc == "" && name == host:
		t.cc = hostCompiler()
	}
	return t, nil
}

// hostCompiler returns the one that Go would use, and so has cached results of, if it is installed.
func hostCompiler() string {
	cc, _ := exec.Command("go", "env", "CC").Output() // without Go, the build says so
	if words := strings.Fields(string(cc)); len(words) == 0 || !installed(words[0]) {
		return ""
	}
	return strings.TrimSpace(string(cc))
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (t target) String() string { return t.os + "-" + t.arch }

func (t target) compilerVariable() string { return "CC_" + t.os + "_" + t.arch }

func (t target) program() string {
	if t.os == "windows" {
		return "kilogo.exe"
	}
	return "kilogo"
}

// note says what a build can do, for whoever makes or unpacks it.
func (t target) note() string {
	if t.cc == "" {
		return "built WITHOUT tree-sitter, as " + t.compilerVariable() + " named no C compiler: the code index parses only Go, and splits other files by lines"
	}
	return "built with tree-sitter"
}

// goCommand returns `go verb` for the product, set up so that nothing of the builder's shapes the result.
func (t target) goCommand(verb string, args ...string) *exec.Cmd {
	cgo := "0"
	flags := []string{verb, "-trimpath", "-buildvcs=false"}
	if t.cc != "" {
		cgo = "1"
		if t.os == "linux" {
			// A static C library cannot load the modules that look up hosts and users.
			flags = append(flags, "-tags=netgo,osusergo")
		}
	}
	cmd := exec.Command("go", slices.Concat(flags, args, []string{"kilogo/cmd/kilogo"})...)
	cmd.Env = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "GOAMD64=v1", "GOARM64=v8.0", "CGO_ENABLED="+cgo, "CC="+t.cc)
	cmd.Stderr = os.Stderr
	return cmd
}

func (t target) build(path string) error {
	link := "-ldflags=-s -w"
	if t.cc != "" && t.os != "darwin" {
		link += " -linkmode=external -extldflags=-static"
	}
	if err := t.goCommand("build", link, "-o", path).Run(); err != nil {
		return fmt.Errorf("build: %w", err)
	}
	return nil
}
