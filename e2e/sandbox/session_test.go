//go:build linux

package sandbox_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"kilogo/internal/testenv"
)

// person is at the terminal of a running kilogo.
type person struct {
	*exec.Cmd
	t        *testing.T
	terminal *os.File
	screen   *bufio.Reader
}

func (w *world) onTerminal(args ...string) *person {
	p := &person{Cmd: w.asUser(w.Command(args...)), t: w.t}
	w.start(func() (err error) {
		p.terminal, err = pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 31, Cols: 107})
		return err
	})
	p.screen = bufio.NewReader(p.terminal)
	hung := time.AfterFunc(time.Minute, func() { _ = p.Process.Kill() })
	w.t.Cleanup(func() { _ = p.Wait(); hung.Stop(); p.terminal.Close() })
	return p
}

// answer waits for prompt, and types keys.
func (p *person) answer(prompt, keys string) {
	p.t.Helper()
	var shown []byte
	for !bytes.HasSuffix(shown, []byte(prompt)) {
		next, err := p.screen.ReadByte()
		if err != nil {
			p.t.Fatalf("no %q in:\n%s", prompt, shown)
		}
		shown = append(shown, next)
	}
	fmt.Fprint(p.terminal, keys)
}

func TestASessionAsksAboutHosts(t *testing.T) {
	testenv.Program(t, "curl")
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, "")
		fetch := map[string]string{}
		for _, name := range []string{"no", "once", "always"} {
			listenOn("tcp", "127.0.0.1:0")(w)
			port := w.vars[strings.LastIndex(w.vars, "PORT='")+len("PORT='"):]
			port, _, _ = strings.Cut(port, "'")
			fetch[name] = `call bash {"command": "curl -sS --noproxy '' --proxytunnel --http0.9 localhost:` + port + `"}` + "\n"
		}
		const reached, refused = "expect " + secret + "\n", "expect Sandbox policy blocked a connection\nreject " + secret + "\n"
		w.Script(fetch["no"] + refused + fetch["once"] + reached + fetch["always"] + reached + "say Done.")
		user := w.onTerminal("run", "-i", "--auto", "go")
		for _, keys := range []string{"n\n", "y\n", "a\n"} {
			user.answer("[a]lways, [n]o: ", keys)
		}
		user.answer("Done.", "/exit\n")
		_ = user.Wait()
		w.Script(fetch["once"] + refused + fetch["always"] + reached + "say Done.")
		w.kilogo("run", "--auto", "go").OK("Done.")
	})
}

func TestADevServerIsForwardedAndEndsWithTheSession(t *testing.T) {
	testenv.Program(t, "curl")
	testenv.Program(t, "node")
	inBothModes(t, func(t *testing.T, c column) {
		free, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		address, port := free.Addr().String(), free.Addr().(*net.TCPAddr).Port
		w := newWorld(t, c, fmt.Sprintf(`put server.js 'require("http").createServer((q, r) => r.end("a page")).listen(%d)'`, port))
		w.Script(fmt.Sprintf(`call background_process {"action": "start", "command": "node server.js", "ready": {"port": %d}}
			expect http://%s
			call bash {"command": "curl -sS localhost:%[1]d"}
			expect a page
			say Serving.`, port, address))
		free.Close()
		user := w.onTerminal("run", "-i", "go")
		user.answer("Serving.", "")
		response, err := http.Get("http://" + address)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if page, _ := io.ReadAll(response.Body); string(page) != "a page" {
			t.Errorf("the user's browser got %q", page)
		}
		user.answer("", "/exit\n")
		_ = user.Wait()
		if conn, err := net.Dial("tcp4", address); err == nil {
			conn.Close()
			t.Error("the server has outlived the session")
		}
	})
}

func TestALinkedWorktreeCannotChangeGitsSettings(t *testing.T) {
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, inWorktree)
		w.inside(`git config core.pager bad || true; put new; save`).OK()
		w.outside(`no git -C "$O/main" config core.pager; git -C "$O/main" show project:new`)
	})
}

func TestAReadOnlyAgentCannotWriteByAnyWay(t *testing.T) {
	testenv.Program(t, "python3")
	inBothModes(t, func(t *testing.T, c column) {
		w := newWorld(t, c, "")
		w.Config(`{"permission": {"bash": "allow"}}`)
		w.Script(`call bash {"command": "sed -i s/x/y/ README; git commit --allow-empty -m x; touch ./README; python3 -c 'open(\"README\", \"w\")'"}
			expect this agent is read-only
			call bash {"command": "echo x > made"}
			expect denied by the permission rules
			say Done.`)
		w.kilogo("run", "--auto", "--agent", "ask", "--allow-write", ".", "go").OK("Done.")
		w.outside(`clean; test "$(git rev-list --count HEAD)" = 1`)
	})
}

func TestKilo5CommandListsAndTheLimitOnOutput(t *testing.T) {
	w := newWorld(t, ownColumns()[0], "")
	w.Config(`{"allowedCommands": ["echo"], "deniedCommands": ["rm"], "sandbox": {"limits": {"output_mb": 1}}}`)
	w.Script(`call bash {"command": "echo $(rm README)"}
		expect denied
		call bash {"command": "seq 1000000"}
		expect 1000000
		call bash {"command": "find ~/.local/share/kilogo -type f -size +1000k -size -1100k | wc -l | sed s/^/capped:/"}
		expect capped:1
		say Done.`)
	w.kilogo("run", "--auto", "go").OK("Done.")
	w.outside("clean")
}
