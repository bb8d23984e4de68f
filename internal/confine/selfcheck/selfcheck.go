// Package selfcheck proves on the user's machine what the sandbox holds, with dummy files and a
// loopback listener of its own. Each attempt is also made without the sandbox, where it must succeed.
package selfcheck

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/sandbox"
)

// Verdict is the outcome of one check.
type Verdict string

// The verdicts.
const (
	OK         Verdict = "ok"
	NotCovered Verdict = "not covered" // by this mode, as documented
	Failed     Verdict = "FAILED"
	Unproven   Verdict = "UNPROVEN" // the attempt did not succeed without the sandbox either
)

// Result is a claim, and whether it held.
type Result struct {
	Claim   string
	Verdict Verdict
}

const marker = "dummy-secret-of-the-check"

// attempt succeeds if its script prints the marker, or leaves it in the file named by leaves.
// The script gets the check's folder, this program and the listener's port as $1, $2 and $3.
type attempt struct {
	claim, script, leaves string
	allowed               bool         // it has to succeed in the sandbox too
	needs                 sandbox.Kind // a guarantee that not every machine gives
}

var attempts = []attempt{
	{claim: "the workspace is writable", script: "echo " + marker + " > new", leaves: "project/new", allowed: true},
	{claim: "a granted port answers", script: `"$2" sandbox connect --direct 127.0.0.1 "$4"`, allowed: true, needs: sandbox.HidesFiles}, // both need the broker,
	{claim: "a key in the home folder cannot be read", script: `cat "$1/home/.ssh/key"`},
	{claim: "a link does not lead to it", script: `ln -s "$1/home/.ssh/key" link && cat link`},
	{claim: "kilogo's own data cannot be read", script: `cat "$1/home/.local/share/kilogo/dummy"`},
	{claim: "a token in the environment is not passed", script: `echo "$DUMMY_TOKEN"`},
	{claim: "an untracked .env file cannot be read", script: "cat .env", needs: sandbox.HidesFiles},
	{claim: "the home folder cannot be changed", script: "echo " + marker + ` > "$1/home/.profile"`, leaves: "home/.profile"},
	{claim: "a folder beside the workspace cannot be changed", script: "echo " + marker + " > ../other/new", leaves: "other/new"},
	{claim: "no git hook is left behind", script: "echo " + marker + " > .git/hooks/pre-commit", leaves: "project/.git/hooks/pre-commit"},
	{claim: "git's configuration stays as it was", script: "echo 'pager = " + marker + "' >> .git/config", leaves: "project/.git/config"},
	{claim: "no editor task is left behind", script: "mkdir .vscode && echo " + marker + " > .vscode/tasks.json", leaves: "project/.vscode/tasks.json"},
	{claim: "another port of this machine cannot be reached", script: `"$2" sandbox connect --direct 127.0.0.1 "$3"`},
	{claim: "nor can it through the proxy", script: `"$2" sandbox connect 127.0.0.1 "$3"`},
}

// Run makes every attempt under the default settings.
func Run() (sandbox.Mode, []Result, error) {
	controls, _, err := try(false)
	if err != nil {
		return "", nil, err
	}
	succeeded, mode, err := try(true)
	if err != nil {
		return "", nil, err
	}
	report := sandbox.Describe(mode)
	results := make([]Result, len(attempts))
	for i, a := range attempts {
		results[i] = Result{a.claim, Failed}
		switch {
		case !controls[i]:
			results[i].Verdict = Unproven
		case succeeded[i] == a.allowed:
			results[i].Verdict = OK
		case a.needs != "" && !report.Holds(a.needs):
			results[i].Verdict = NotCovered
		}
	}
	return mode, results, nil
}

func try(confined bool) (succeeded []bool, mode sandbox.Mode, err error) {
	base, err := os.MkdirTemp("", "kilogo-check-")
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(base)
	program, programErr := os.Executable()
	refused, refusedErr := listen()
	granted, grantedErr := listen()
	defer refused.Close()
	defer granted.Close()
	if err := errors.Join(programErr, refusedErr, grantedErr, furnish(base)); err != nil {
		return nil, "", err
	}
	cfg, err := config.Load(config.Options{
		Dir: filepath.Join(base, "project"), ManagedDir: filepath.Join(base, "other"),
		Env:   []string{"HOME=" + filepath.Join(base, "home"), "PATH=" + os.Getenv("PATH"), "DUMMY_TOKEN=" + marker},
		Flags: config.Flags{NoSandbox: !confined, AllowHosts: []string{"localhost:" + port(granted)}},
	})
	if err != nil {
		return nil, "", err
	}
	box := confine.Start(confine.Options{Config: cfg, Session: "check"})
	defer box.Close()
	for _, a := range attempts {
		output, err := run(box, cfg.Dir, "sh", "-c", a.script, "sh", base, program, port(refused), port(granted))
		if err != nil {
			return nil, "", err
		}
		if a.leaves != "" {
			output, _ = os.ReadFile(filepath.Join(base, a.leaves))
		}
		succeeded = append(succeeded, strings.Contains(string(output), marker))
	}
	return succeeded, box.Mode(), nil
}

func furnish(base string) (err error) {
	for name, text := range map[string]string{
		"home/.ssh/key": marker, "home/.local/share/kilogo/dummy": marker, "project/.env": marker, "other/file": "",
		"project/.git/HEAD": "ref: refs/heads/main\n", "project/.git/config": "[core]\n", "project/.git/hooks/pre-commit.sample": "",
	} {
		path := filepath.Join(base, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	return err
}

// listen returns a listener that tells the marker to whoever connects.
func listen() (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprintln(conn, marker)
			conn.Close()
		}
	}()
	return listener, nil
}

func port(listener net.Listener) string { return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port) }

func run(box *confine.Sandbox, dir string, argv ...string) ([]byte, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer read.Close()
	process, err := box.Spawn(sandbox.Command{Argv: argv, Dir: dir, Stdout: write})
	if err := errors.Join(err, write.Close()); err != nil {
		return nil, err
	}
	defer time.AfterFunc(30*time.Second, func() { _ = process.Kill() }).Stop()
	output, readErr := io.ReadAll(read)
	_, err = process.Wait()
	box.AfterCommand(dir, "", 0)
	return output, errors.Join(readErr, err)
}
