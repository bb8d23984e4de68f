package mcp_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

func TestSignInThroughTheServer(t *testing.T) {
	r, g := rig.New(t), newGuarded(t)
	configure(r, object{"wiki": remote(g.url + "/mcp")})
	s := r.Serve()
	s.Call("POST /mcp/wiki/connect", "")
	s.Call("GET /mcp", "").OK("needs_auth")
	s.Call("POST /kilogo/mcp/wiki/signin/wait", "").Is(404, "no sign-in")
	var step struct{ URL string }
	s.Call("POST /kilogo/mcp/wiki/signin", "").Into(&step)
	if err := browse(step.URL); err != nil {
		t.Fatal(err)
	}
	s.Call("POST /kilogo/mcp/wiki/signin/wait", "").OK()
	s.Call("GET /mcp", "").OK(`"connected"`)
	var tokens []string
	g.with(func() { tokens = []string{g.access, g.refresh} })
	r.Write("log.txt", "seen "+strings.Join(tokens, " "))
	s.Call("GET /file/content?path=log.txt", "").OK("seen").Lacks(tokens...)
}

func TestEditorsOwnServerRunsInASandbox(t *testing.T) {
	r := rig.New(t)
	outside := filepath.Join(r.Home, "outside.txt")
	r.Write(outside, "seen outside")
	configure(r, object{"lab": object{"sandbox": object{"readable_paths": []string{filepath.Dir(self())}}}})
	r.Script("call lab_env {\"text\": \"GREETING\"}\nexpect GREETING=[{env:HOME}]\ncall lab_read {\"text\": " + rig.JSON(outside) + "}\nreject seen outside\nsay Done.")
	cmd := r.Command("acp")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { in.Close(); _ = cmd.Wait() }()
	lines := bufio.NewScanner(out)
	call := func(method string, params object) (result object) {
		fmt.Fprintln(in, rig.JSON(object{"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
		for lines.Scan() {
			var message struct{ ID, Result any }
			if json.Unmarshal(lines.Bytes(), &message) == nil && message.ID != nil {
				if result, _ = message.Result.(object); result != nil {
					return result
				}
				break
			}
		}
		t.Fatalf("%s: %s", method, lines.Text())
		return nil
	}
	server := object{"name": "lab", "command": self(), "args": []string{"serve"}, "env": []object{{"name": "GREETING", "value": "{env:HOME}"}}}
	created := call("session/new", object{"cwd": r.Dir, "mcpServers": []object{server}})
	call("session/prompt", object{"sessionId": created["sessionId"], "prompt": []object{{"type": "text", "text": "go"}}})
}
