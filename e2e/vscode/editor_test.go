//go:build e2e && linux

// Package vscode installs the extension's package into code-server, and runs the browser tests of
// vscode/test against it. `make e2e-vscode` prepares both.
package vscode

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/cli"
	"kilogo/internal/testenv"
)

const (
	top       = "../.."
	extension = top + "/vscode"

	// Together they stay below the ten minutes after which `go test` gives up, and shows nothing of the browser.
	startPatience, testPatience = 2 * time.Minute, 7 * time.Minute

	// The editor must not wait for a dialog or start a language server, and has nowhere to report to.
	settings = `{
  "telemetry.telemetryLevel": "off", "update.mode": "none", "extensions.autoCheckUpdates": false, "extensions.autoUpdate": false,
  "workbench.startupEditor": "none", "workbench.tips.enabled": false, "workbench.reduceMotion": "on", "chat.disableAIFeatures": true,
  "workbench.colorTheme": "Light Modern", "workbench.secondarySideBar.defaultVisibility": "hidden",
  "security.workspace.trust.startupPrompt": "never", "search.useIgnoreFiles": false, "files.autoSave": "off", "editor.minimap.enabled": false,
  "editor.quickSuggestions": {"other": "off"}, "terminal.integrated.gpuAcceleration": "off", "terminal.integrated.defaultProfile.linux": "bash"
}`
)

// TestMain moves the tests into a network namespace, where the editor and the browser can reach only loopback.
func TestMain(m *testing.M) {
	interfaces, err := net.Interfaces()
	if err == nil && !slices.ContainsFunc(interfaces, func(each net.Interface) bool { return each.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		os.Exit(m.Run())
	}
	args := []string{"unshare", "--net"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	unshare, err := exec.LookPath("unshare")
	if err == nil {
		err = syscall.Exec(unshare, slices.Concat(args, []string{"sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, os.Args), os.Environ())
	}
	fmt.Fprintln(os.Stderr, "cannot leave the network:", err)
	os.Exit(1)
}

func absolute(t testing.TB, parts ...string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func need(t testing.TB, path, from string) string {
	t.Helper()
	_, err := os.Stat(path)
	testenv.Need(t, err == nil, path+", from `"+from+"`")
	return path
}

func vsix(t testing.TB) string {
	name := fmt.Sprintf("kilogo-%s-linux-%s.vsix", cli.Version, strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	return need(t, absolute(t, top, "dist", name), "make vsix TARGET=host")
}

// startEditor returns the address of a code-server that has the extension installed.
func startEditor(t testing.TB, r *rig.Rig) string {
	t.Helper()
	cache := cmp.Or(os.Getenv("KILOGO_E2E_CACHE"), top+"/.cache")
	program := need(t, absolute(t, cache, "code-server/bin/code-server"), ".ci/real-parts --editor")
	r.Write(filepath.Join(r.Home, ".local/share/code-server/User/settings.json"), settings)
	r.Write(filepath.Join(r.Home, ".local/share/code-server/Machine/settings.json"), "{}")
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(startPatience, cancel).Stop()
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, append(args, "--extensions-dir", filepath.Join(r.Home, "extensions"), "--disable-telemetry", "--disable-update-check")...)
		cmd.Dir, cmd.Env = r.Base, slices.Concat(r.Env, []string{"EXTENSIONS_GALLERY={}"})
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		return cmd
	}
	r.Finish(command("--install-extension", vsix(t))).OK("successfully installed")

	editor := command("--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-proxy", "--disable-getting-started-override")
	out, err := editor.StdoutPipe()
	if err == nil {
		err = editor.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = editor.Wait() }) // the end of the test's context has killed it
	listening := regexp.MustCompile(`HTTP server listening on (\S+)`)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return found[1]
		}
	}
	t.Fatalf("code-server ended, or did not listen within %v", startPatience)
	return ""
}

// drive runs a file of vscode/test against a new editor, and returns its output.
func drive(t testing.TB, r *rig.Rig, file string) []byte {
	t.Helper()
	t.Cleanup(func() {
		if t.Failed() {
			showLogs(t, r)
		}
	})
	return r.Browse(extension, file, startEditor(t, r), testPatience)
}

// showLogs prints how the logs of each window's extension host, and of the extension, end.
func showLogs(t testing.TB, r *rig.Rig) {
	for _, name := range []string{"remoteexthost.log", "kilogo.kilogo/kilogo.log"} {
		logs, _ := filepath.Glob(filepath.Join(r.Home, ".local/share/code-server/logs/*/exthost*", name))
		for _, log := range logs {
			t.Logf("%s:\n%s", log, rig.Tail(log))
		}
	}
}
