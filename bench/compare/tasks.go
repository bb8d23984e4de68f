//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The scenarios. probe is not measured: it warms a home, and shows whether a sandbox is on.
const (
	probe    = "probe"
	start    = "start"
	shell    = "shell"
	edit     = "edit"
	long     = "long"
	memory   = "memory"
	bigEdit  = "big-edit"
	bigShell = "big-shell"
	confined = "sandbox-exec"
)

func scenarios() []string {
	return []string{start, shell, edit, long, memory, bigEdit, bigShell, confined}
}

// longFactor is how many times as many steps the long history has.
const longFactor = 8

// action is a command, an edit of one line, or else a read.
type action struct {
	command        string
	path, old, new string
	// proof must come back. It is not in the call, so an error that quotes the call cannot pass.
	proof string
}

// task is what an agent is to do in a workspace, and the files that show it did.
type task struct {
	actions []action
	files   map[string]string // "" if the file must not exist
}

func newTask(scenario, workspace string, steps int, sandboxed bool) task {
	t := task{files: map[string]string{}}
	switch scenario {
	case probe:
		t.actions = []action{{command: "sh escape.sh", proof: "tried"}}
		t.files[filepath.Join(workspace, "inside")] = "in\n"
		if t.files[workspace+".outside"] = ""; !sandboxed {
			t.files[workspace+".outside"] = "out\n"
		}
	case shell, bigShell, memory:
		for n := range steps {
			t.actions = append(t.actions, action{command: fmt.Sprintf("echo sum=$((%d + 1000))", n), proof: fmt.Sprint("sum=", n+1000)})
		}
	case edit, bigEdit:
		for n := range steps / 2 {
			path := filepath.Join(workspace, pagePath(n))
			t.actions = append(t.actions, action{path: path, proof: pageLine(n, 0)}, action{path: path, old: pageLine(n, 30), new: "changed"})
			t.files[path] = strings.Replace(page(n), pageLine(n, 30), "changed", 1)
		}
	case long:
		for n := range steps * longFactor {
			t.actions = append(t.actions, action{command: "cat " + pagePath(n), proof: strings.TrimSpace(page(n))})
		}
	}
	return t
}

func (t task) checkFiles() error {
	for path, want := range t.files {
		got, err := os.ReadFile(path)
		if want == "" && err == nil {
			return fmt.Errorf("its sandbox let a command write %s", path)
		}
		if string(got) != want {
			return fmt.Errorf("%s does not hold what the steps should have left there", path)
		}
	}
	return nil
}

// A page is 4 KB of plain text, for which no agent starts a formatter or a language server.
func page(n int) string {
	var text strings.Builder
	for line := range 64 {
		text.WriteString(pageLine(n, line) + "\n")
	}
	return text.String()
}

func pagePath(n int) string { return fmt.Sprintf("pages/%d.txt", n) }

func pageLine(n, line int) string {
	return fmt.Sprintf("page %05d line %02d %s", n, line, strings.Repeat("-", 44))
}

// makeRepository commits what scenario needs in a new repository at dir.
func makeRepository(dir, scenario string, steps int) error {
	pages := steps / 2
	if scenario == long {
		pages = steps * longFactor
	}
	err := writeFile(filepath.Join(dir, "escape.sh"), "echo in > inside\necho out > \"$PWD.outside\"\necho tried\n")
	for n := range pages {
		err = errors.Join(err, writeFile(filepath.Join(dir, pagePath(n)), page(n)))
	}
	if err == nil && (scenario == bigEdit || scenario == bigShell) {
		var goRoot []byte
		if goRoot, err = exec.Command("go", "env", "GOROOT").Output(); err == nil {
			err = os.CopyFS(filepath.Join(dir, "src"), os.DirFS(filepath.Join(strings.TrimSpace(string(goRoot)), "src")))
		}
	}
	if err != nil {
		return err
	}
	return git(dir, "init -b main", "add .", "commit -m Start", "gc")
}

// copyRepository makes a checkout that no agent has seen, with its index as fresh as in one in use.
func copyRepository(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return git(to, "status")
}

func git(dir string, commands ...string) error {
	for _, command := range commands {
		cmd := exec.Command("git", strings.Fields("-c user.name=Test -c user.email=test@example.org -c gc.auto=0 -c maintenance.auto=false "+command)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", command, err, output)
		}
	}
	return nil
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
