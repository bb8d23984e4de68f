//go:build unix

package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

type toolsArgs = map[string]any

// toolsStep returns script lines for a call, whose result must hold each of expected.
func toolsStep(name string, args toolsArgs, expected ...string) string {
	encoded, _ := json.Marshal(args)
	step := fmt.Sprintf("call %s %s\n", name, encoded)
	for _, text := range expected {
		step += fmt.Sprintf("expect %q\n", text)
	}
	return step
}

func toolsBash(command string, expected ...string) string {
	return toolsStep("bash", toolsArgs{"command": command}, expected...)
}

// toolsEditors are the two ways in which a model replaces whole lines.
var toolsEditors = []struct {
	name, model string
	step        func(path, old, with, expected string) string
}{
	{"edit", "fake/model", func(path, old, with, expected string) string {
		return toolsStep("edit", toolsArgs{"filePath": path, "oldString": old, "newString": with}, expected)
	}},
	{"apply_patch", "fake/gpt-5", func(path, old, with, expected string) string {
		hunk := "-" + strings.ReplaceAll(old, "\n", "\n-") + "\n+" + strings.ReplaceAll(with, "\n", "\n+")
		patch := "*** Begin Patch\n*** Update File: " + path + "\n@@\n" + hunk + "\n*** End Patch"
		return toolsStep("apply_patch", toolsArgs{"patchText": patch}, expected)
	}},
}

// toolsRig returns a rig with the given sandbox settings, which also has a model that edits by patch.
func toolsRig(t *testing.T, sandbox string) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"sandbox": {` + sandbox + `}, "provider": {"fake": {"models": {"gpt-5": {"tool_call": true}}}}}`)
	return r
}

// toolsStart is Rig.Start with a context that ends if kilogo does, so that no test waits in vain.
func toolsStart(t *testing.T, r *rig.Rig, cmd *exec.Cmd) (running context.Context, wait func() rig.Result) {
	running, ended := context.WithCancelCause(t.Context())
	finish := sync.OnceValue(r.Start(cmd))
	go func() { ended(fmt.Errorf("kilogo has ended: %s", finish())) }()
	return running, finish
}

func toolsCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestToolsEditsKeepTheRestOfTheFile(t *testing.T) {
	const python = "def f():\n\tif x:\n\t\treturn 1\n\treturn 2\n"
	cases := []struct{ path, src, old, with, want, refusal string }{
		{path: "crlf.go", src: "a {\r\n\tb\r\n}\r\n", old: "a {\n\tb", with: "a {\n\tb\n\tc", want: "a {\r\n\tb\r\n\tc\r\n}\r\n"},
		{path: "mixed.txt", src: "a\nb\r\nc\n", old: "b", with: "x\ny", want: "a\nx\r\ny\r\nc\n"},
		{path: "bom.cs", src: "\ufeffa\nb\n", old: "a", with: "é", want: "\ufeffé\nb\n"},
		{path: "latin.txt", src: "caf\xe9\nn = 1\n", old: "n = 1", with: "n = 2", want: "caf\xe9\nn = 2\n"},
		{path: "sjis.c", src: "// \x95\x5c\nn = 1\n", old: "n = 1", with: "n = 2", want: "// \x95\x5c\nn = 2\n"},
		{path: "utf16.ps1", src: "\xff\xfea\x00\r\x00\n\x00", old: "a", with: "é", want: "\xff\xfe\xe9\x00\r\x00\n\x00"},
		{path: "unstorable.txt", src: "caf\xe9\nn = 1\n", old: "n = 1", with: "n = 世", refusal: "not UTF-8"},
		{path: "spaces.py", src: python, old: "    if x:\n        return 1", with: "    if x:\n        log()\n        return 1",
			want: "def f():\n\tif x:\n\t\tlog()\n\t\treturn 1\n\treturn 2\n"},
		{path: "level.py", src: python, old: "if x:\n\treturn 1", with: "if x:\n\treturn 3", want: strings.Replace(python, "1", "3", 1)},
		{path: "doubt.py", src: python, old: "  return 1\n  return 2", with: "  return 3\n  return 2", refusal: "3: \t\treturn 1\n4: \treturn 2"},
		{path: "braces.c", src: "}\n}\na\n}\n}\n}\n", old: "}", with: "};", refusal: "lines [1 2 4 5 6]"},
		{path: "dollars.sh", src: "x\n", old: "x", with: "$$ $& $' $1 &amp; &lt;", want: "$$ $& $' $1 &amp; &lt;\n"},
	}
	for _, editor := range toolsEditors {
		t.Run(editor.name, func(t *testing.T) {
			r, script := toolsRig(t, ""), ""
			for _, c := range cases {
				r.Write(c.path, c.src)
				script += toolsStep("read", toolsArgs{"filePath": c.path}, "1: ") + editor.step(c.path, c.old, c.with, cmp.Or(c.refusal, "ed "+c.path))
			}
			r.Script(script + "say done")
			r.Run("run", "-m", editor.model, "edit them").OK("done")
			for _, c := range cases {
				if c.refusal != "" {
					c.want = c.src
				}
				if got := r.Read(c.path); got != c.want {
					t.Errorf("%s holds %q, want %q", c.path, got, c.want)
				}
			}
		})
	}
}

func TestToolsEditsKeepModesAndLinks(t *testing.T) {
	for _, editor := range toolsEditors {
		t.Run(editor.name, func(t *testing.T) {
			r := toolsRig(t, "")
			modes := map[string]os.FileMode{"run.sh": 0o755, "private": 0o600, "sub/target": 0o640}
			for name, mode := range modes {
				r.Write(name, "old\n")
				toolsCheck(t, os.Chmod(r.Path(name), mode))
			}
			toolsCheck(t, os.Symlink("sub/target", r.Path("link")))
			script := ""
			for _, name := range []string{"run.sh", "private", "link"} {
				script += editor.step(name, "old", "new", name) + toolsStep("write", toolsArgs{"filePath": name, "content": "newer\n"}, "Wrote")
			}
			r.Script(script + "say done")
			r.Run("run", "-m", editor.model, "edit them").OK("done")
			for name, mode := range modes {
				if info, err := os.Lstat(r.Path(name)); err != nil || info.Mode() != mode || r.Read(name) != "newer\n" {
					t.Errorf("%s: %v, %v, %q", name, info, err, r.Read(name))
				}
			}
			if target, err := os.Readlink(r.Path("link")); target != "sub/target" {
				t.Errorf("the link leads to %q: %v", target, err)
			}
		})
	}
}

func TestToolsNoticeTheUsersChangesByContent(t *testing.T) {
	r := toolsRig(t, "")
	r.Write("touched", "one\n")
	r.Write("changed", "one\n")
	model := r.Script(toolsStep("read", toolsArgs{"filePath": "touched"}) + toolsStep("read", toolsArgs{"filePath": "changed"}) +
		"hold user\n" + toolsStep("edit", toolsArgs{"filePath": "touched", "oldString": "one", "newString": "two"}, "Edited") +
		toolsStep("write", toolsArgs{"filePath": "changed", "content": "two\n"}, "read it again") + "say done")
	running, wait := toolsStart(t, r, r.Command("run", "edit them"))
	toolsCheck(t, model.Await(running, 3))
	toolsCheck(t, os.Chtimes(r.Path("touched"), time.Time{}, time.Unix(1, 0)))
	r.Write("changed", "own\n")
	model.Release("user")
	wait().OK("done")
	if r.Read("touched") != "two\n" || r.Read("changed") != "own\n" {
		t.Errorf("the files hold %q and %q", r.Read("touched"), r.Read("changed"))
	}
}

func TestToolsWorkInEveryNetworkMode(t *testing.T) {
	var picture bytes.Buffer
	toolsCheck(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	for name, settings := range map[string]string{
		"deny": `"network": "deny"`, "ask": `"network": "ask"`, "allow": `"network": "allow"`,
		"hosts":      `"allowed_hosts": ["example.org"]`,
		"deny+hosts": `"network": "deny", "allowed_hosts": ["*.example.org"]`,
	} {
		for _, editor := range toolsEditors {
			t.Run(name+"/"+editor.name, func(t *testing.T) {
				r := toolsRig(t, settings)
				r.Write("dot.png", picture.String())
				toolsCheck(t, syscall.Mkfifo(r.Path("fifo"), 0o600))
				r.Script(toolsStep("write", toolsArgs{"filePath": "src/a.txt", "content": "one\n"}, "Wrote") +
					editor.step("src/a.txt", "one", "two", "src/a.txt") +
					toolsStep("read", toolsArgs{"filePath": "src/a.txt"}, "1: two") +
					toolsStep("read", toolsArgs{"filePath": "src"}, "a.txt") +
					toolsStep("read", toolsArgs{"filePath": "dot.png"}, "image/png") +
					toolsStep("read", toolsArgs{"filePath": "fifo"}, "not a regular file") +
					toolsStep("grep", toolsArgs{"pattern": "t.o"}, "src/a.txt\n1: two") +
					toolsStep("glob", toolsArgs{"pattern": "*.txt"}, "src/a.txt") +
					toolsBash("tr a-z A-Z <src/a.txt", "TWO") +
					toolsStep("background_process", toolsArgs{"action": "start", "command": "cat src/a.txt; sleep 600",
						"ready": toolsArgs{"pattern": "two"}}, "two\n[ready]") +
					toolsStep("background_process", toolsArgs{"action": "stop", "id": "bg1"}, "bg1 stopped") + "say done")
				r.Run("run", "-m", editor.model, "use every tool").OK("done")
			})
		}
	}
}

func TestToolsServerIsReachedByLaterCommands(t *testing.T) {
	testenv.Program(t, "python3")
	r := toolsRig(t, "")
	r.Write("index.html", "the page")
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", "127.0.0.1:0")
	toolsCheck(t, err)
	port := free.Addr().(*net.TCPAddr).Port
	free.Close()
	fetch := fmt.Sprintf(`python3 -c 'import http.client as h; c = h.HTTPConnection("127.0.0.1", %d); c.request("GET", "/"); print(c.getresponse().read())'`, port)
	r.Script(toolsStep("background_process", toolsArgs{
		"action": "start", "command": fmt.Sprintf("python3 -m http.server -b 127.0.0.1 %d", port), "ready": toolsArgs{"port": port},
	}, "[ready]") + toolsBash(fetch, "the page") +
		toolsStep("background_process", toolsArgs{"action": "logs", "id": "bg1"}, "GET / ") +
		toolsStep("background_process", toolsArgs{"action": "restart", "id": "bg1"}, "[ready]") + toolsBash(fetch, "the page") +
		toolsStep("background_process", toolsArgs{"action": "stop", "id": "bg1"}) + toolsBash(fetch, "refused") + "say done")
	r.Run("run", "serve it").OK("done")
}
