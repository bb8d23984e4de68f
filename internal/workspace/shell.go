package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"kilogo/internal/sandbox"
)

// maxArgument is well below the 128 KiB that Linux allows one argument.
const maxArgument = 32 << 10

// shells returns the programs that may run a line, in order of preference.
func (d *Dir) shells() []string {
	switch {
	case d.opts.Shell != "":
		return []string{d.opts.Shell}
	case runtime.GOOS == "windows":
		return []string{"pwsh", "powershell"}
	default:
		return []string{"bash", "sh"}
	}
}

// Shell returns the name of the shell that commands are written for.
func (d *Dir) Shell() string { return shellName(d.shells()[0]) }

func shellName(program string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe")
}

func (d *Dir) spawn(line, workdir string, output *os.File) (sandbox.Process, error) {
	if strings.Contains(line, "\x00") {
		return nil, errors.New(`a command cannot hold a NUL character; write it as printf '\0'`)
	}
	cmd := sandbox.Command{Dir: workdir, Stdout: output, Stderr: output}
	args := d.shellArguments(line)
	if args[0] == "-c" && len(line) > maxArgument {
		// The line arrives on standard input, which it then finds at its end, like the null device.
		script, input, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer script.Close()
		script.Fd() // makes it blocking
		go func() {
			_, _ = io.WriteString(input, line) // fails only if the shell did not start
			input.Close()
		}()
		cmd.Stdin, args = script, []string{"-c", `eval "$(cat)"`}
	}
	return d.spawnShell(cmd, args)
}

func (d *Dir) shellArguments(line string) []string {
	switch d.Shell() {
	case "pwsh", "powershell":
		return []string{"-NoProfile", "-NonInteractive", "-Command", line}
	case "cmd":
		return []string{"/d", "/c", line}
	}
	return []string{"-c", line}
}

func (d *Dir) spawnShell(cmd sandbox.Command, args []string) (sandbox.Process, error) {
	var err error
	for _, shell := range d.shells() {
		var process sandbox.Process
		cmd.Argv = append([]string{shell}, args...)
		if process, err = d.opts.Sandbox.Spawn(cmd); err == nil {
			return process, nil
		}
		if !errors.Is(err, exec.ErrNotFound) {
			break
		}
	}
	return nil, d.explainStart(cmd.Dir, err)
}

// explainStart tells a bad folder from a bad shell, which fail with the same errors.
func (d *Dir) explainStart(workdir string, err error) error {
	folder, openErr := d.open(hider{}, workdir)
	if openErr != nil {
		return fmt.Errorf("workdir %w", d.explain(workdir, false, openErr))
	}
	folder.Close()
	if !folder.IsDir {
		return fmt.Errorf("workdir %s is not a folder", d.Name(workdir))
	}
	return fmt.Errorf("the shell %s did not start: %w; the user can choose one with the `shell` setting", d.shells()[0], err)
}
