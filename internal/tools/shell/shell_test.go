//go:build unix

package shell

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"kilogo/internal/clip"
	"kilogo/internal/testenv"
	"kilogo/internal/tool"
	"kilogo/internal/tools/files"
	"kilogo/internal/workspace/workspacetest"
)

type args = workspacetest.Args

func setup(t testing.TB, shell string) (*workspacetest.Bench, tool.Tool) {
	testenv.Program(t, "bash")
	b := workspacetest.New(t, shell, map[string]string{"sub/file": ""})
	b.Check(syscall.Mkfifo(b.Abs("gate"), 0o600))
	return b, Bash(b.Dir, clip.Limits{}, &clip.Spill{Dir: t.TempDir()}, 0)
}

func TestBash(t *testing.T) {
	b, bash := setup(t, "")
	b.Expect(bash, args{"command": "echo out; echo err >&2; printf end; exit 3"}, "out\nerr\nend\n[exit code 3]")
	b.Expect(bash, args{"command": "cat"}, "[no output]")
	b.Expect(bash, args{"command": "ls", "workdir": "sub"}, "file\n")
	b.Expect(bash, args{"command": `printf 'a\351'; kill -9 $$`}, "a\uFFFD\n[exit code 137]")
	b.Expect(bash, args{"command": "echo Read-only file system"}, "Read-only file system\n[the sandbox denied a write]")
	b.Expect(bash, args{"command": "wc -c <<'X' | tr -d ' '\n" + strings.Repeat("x", 3<<20) + "\nX\ncat; exit 4"}, "3145729\n[exit code 4]")
	b.Refuses(bash, args{"command": "ls", "workdir": "subs"}, "did you mean sub?")
	b.Refuses(bash, args{"command": "ls", "workdir": "sub/file"}, "not a folder")
	b.Refuses(bash, args{"command": "echo \x00"}, "NUL")
	b.Refuses(bash, args{"command": " "}, "empty")

	b, bash = setup(t, "sh")
	b.Expect(bash, args{"command": "echo $0"}, "sh\n")
	b, bash = setup(t, "no-such-shell")
	b.Refuses(bash, args{"command": "true"}, "`shell` setting")
}

func TestAllOutputOfTheShellArrives(t *testing.T) {
	b, bash := setup(t, "")
	for size := range 40 {
		result := b.Call(bash, args{"command": fmt.Sprintf("sleep 600 & printf '%%%ds' end", 65500+size)})
		saved, err := os.ReadFile(regexp.MustCompile(`output in (.*)\]`).FindStringSubmatch(result.Text)[1])
		if err != nil || len(saved) != 65500+size || !strings.HasSuffix(result.Text, " end") || result.Metadata["truncated"] != true {
			t.Fatalf("saved %d bytes of %d: %v", len(saved), 65500+size, err)
		}
	}
}

func TestChildrenInTheBackgroundLiveOn(t *testing.T) {
	b, bash := setup(t, "")
	// The child prints more than a pipe holds, and only after the call has returned.
	b.Expect(bash, args{"command": "(read <gate; seq 200000 && echo alive >gate) & echo up"}, "up\n")
	b.Expect(bash, args{"command": "echo >gate; cat gate"}, "alive\n")
	if result := b.Call(bash, args{"command": "yes & sleep 0.01"}); result.Metadata["exit"] != 0 {
		t.Errorf("beside a child that never stops printing: %v", result.Metadata["exit"])
	}
}

func TestInterruptKeepsOutputAndKillsChildren(t *testing.T) {
	b, bash := setup(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		// The FIFO opens when the children run, and ends when the last of them has.
		gate, err := os.Open(b.Abs("gate"))
		cancel()
		_, _ = gate.Read(make([]byte, 1))
		gate.Close()
		ended <- err
	}()
	result, err := workspacetest.Try(ctx, bash, args{"command": "echo so far; exec 3>gate; sleep 600 & yes | cat >/dev/null"})
	if err != nil || result.Text != "so far\n[Killed: the turn was interrupted]" || result.Metadata["exit"] == 0 {
		t.Errorf("got %v, %v", result, err)
	}
	b.Check(<-ended)
	if text := b.Call(bash, args{"command": "sleep 600", "timeout": 1}).Text; !strings.Contains(text, "timed out after 1 ms") {
		t.Errorf("got %q", text)
	}
}

func TestBackgroundLifecycle(t *testing.T) {
	b, bash := setup(t, "")
	bg := Background(b.Dir, clip.Limits{}, nil)
	const command = "printf 'one\\nup' ; printf ' now\\r\\n'; read <gate; echo two; exit 3"
	b.Expect(bg, args{"action": "list"}, "[none]")
	b.Expect(bg, args{"action": "start", "command": command, "ready": args{"pattern": "^up now$"}}, "bg1 running: "+command+"\none\nup now\r\n[ready]")
	b.Expect(bg, args{"action": "monitor", "id": "bg1", "ready": args{"timeout": 1}}, "bg1 running: "+command+"\n[Still running after 1 ms; monitor or stop it]")
	b.Expect(bg, args{"action": "monitor", "id": "bg1", "ready": args{"pattern": "up", "timeout": 1}}, "bg1 running: "+command+"\n[Not ready after 1 ms; monitor or stop it]")
	b.Call(bash, args{"command": "echo >gate"})
	b.Expect(bg, args{"action": "monitor", "id": "bg1"}, "bg1 exited with code 3: "+command+"\ntwo")
	b.Expect(bg, args{"action": "logs", "id": "bg1", "lines": 1}, "bg1 exited with code 3: "+command+"\n[12 earlier bytes not shown; logs can show the last 51200]\ntwo")
	b.Expect(bg, args{"action": "restart", "id": "bg1"}, "bg1 running: "+command+"\none\nup now\r\n[ready]")
	b.Expect(bg, args{"action": "stop", "id": "bg1"}, "bg1 stopped: "+command)
	b.Expect(bg, args{"action": "start", "command": "echo no; false", "ready": args{"pattern": "up"}}, "bg2 exited with code 1: echo no; false\nno\n[It ended before it was ready]")
	b.Expect(bg, args{"action": "status", "id": "bg2"}, "bg2 exited with code 1: echo no; false")
	b.Refuses(bg, args{"action": "logs", "id": "bg9"}, "bg1 stopped")
	b.Refuses(bg, args{"action": "start"}, "command is empty")
	b.Refuses(bg, args{"action": "start", "command": "true", "ready": args{"pattern": "("}}, "ready.pattern")
	b.Refuses(bg, args{"action": "restart", "id": "bg1", "command": "other"}, "same command")

	flood := b.Call(bg, args{"action": "start", "command": "echo mark; seq 300000", "lines": 1 << 30, "ready": args{"pattern": "mark"}}).Text
	if !strings.HasSuffix(flood, "[ready]") || len(flood) > 52000 {
		t.Errorf("got %d bytes: %.200q", len(flood), flood)
	}
	b.Call(bg, args{"action": "stop", "id": "bg3"})
	for range maxRunning {
		b.Call(bg, args{"action": "start", "command": "sleep 600"})
	}
	b.Refuses(bg, args{"action": "start", "command": "true"}, "stop one first")
}

func TestReadyPortIsForwarded(t *testing.T) {
	b, _ := setup(t, "")
	bg := Background(b.Dir, clip.Limits{}, func(port int) (string, error) { return fmt.Sprint("http://localhost:", port), nil })
	listen := func(address string) (net.Listener, error) {
		return new(net.ListenConfig).Listen(t.Context(), "tcp4", address)
	}
	taken, err := listen("127.0.0.1:0")
	b.Check(err)
	port := taken.Addr().(*net.TCPAddr).Port
	start := args{"action": "start", "command": "echo >gate; sleep 600", "ready": args{"port": port}}
	b.Refuses(bg, start, "in use")
	taken.Close()
	go func() { // stands in for the server, once the command runs
		_, _ = os.ReadFile(b.Abs("gate"))
		if server, err := listen(taken.Addr().String()); err == nil {
			context.AfterFunc(t.Context(), func() { server.Close() })
		}
	}()
	b.Expect(bg, start, fmt.Sprintf("bg1 running, open to the user at http://localhost:%d: echo >gate; sleep 600\n[ready]", port))
}

// Every request carries the tools' descriptions.
func TestDescriptionsStaySmall(t *testing.T) {
	b, bash := setup(t, "")
	var limits clip.Limits
	for _, editor := range []tool.Tool{files.Edit(b.Dir), files.ApplyPatch(b.Dir)} {
		size := 0
		for _, each := range []tool.Tool{
			editor, bash, files.Read(b.Dir, limits, &files.Media{}), files.Write(b.Dir), files.Grep(b.Dir, limits), files.Glob(b.Dir, limits),
			Background(b.Dir, limits, nil),
		} {
			size += len(each.Name) + len(each.Doc) + len(each.Schema)
		}
		if t.Logf("with %s: %d bytes", editor.Name, size); size > 4200 {
			t.Error("over 4200 bytes")
		}
	}
}

func BenchmarkBash(b *testing.B) {
	bench, bash := setup(b, "")
	b.Run("tool", func(b *testing.B) {
		for b.Loop() {
			bench.Call(bash, args{"command": "echo hi"})
		}
	})
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			cmd := exec.CommandContext(b.Context(), "bash", "-c", "echo hi")
			cmd.Env = []string{}
			_, err := cmd.Output()
			bench.Check(err)
		}
	})
}
