package mcp_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"kilogo/e2e/rig"
)

func TestLocalServerOffersToolsResourcesAndPrompts(t *testing.T) {
	r := rig.New(t)
	configure(r, object{"lab": with(local("serve"), "disabledTools", []string{"get"})})
	model := r.Script(`expect Greet <Ada> <very warmly>
call lab_dotted_name {}
expect reached the dotted one
call lab_big {}
expect start
expect finish
call lab_echo {"text": "still here"}
expect echo: still here
call lab_picture {}
expect [image 1]
expect 2 bytes of image/png, not shown
call lab_list_resources {}
expect note://one
call lab_read_resource {"uri": "note://one"}
expect the first note
call lab_ask {}
expect "action":"decline"
call lab_get {}
expect there is no tool
call lab_crash {}
expect exited with code 3
call lab_echo {"text": "back"}
expect echo: back
say Done.`)
	r.Run("run", "/lab:greet Ada very warmly").OK("Done.", "was declined")
	requests := model.Requests()
	if last := requests[len(requests)-1]; last.Size > 200<<10 || !strings.Contains(string(last.Body), "image/png;base64") {
		t.Errorf("the last request has %d bytes; want the big reply clipped, and the image", last.Size)
	}
	r.Run("run", "/lab:greet").Fails("lab:greet needs a value for who")
}

func TestLocalServerIsConfined(t *testing.T) {
	r := rig.New(t)
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer site.Close()
	host := "localhost:" + site.URL[strings.LastIndex(site.URL, ":")+1:]
	private := filepath.Join(r.Home, "diary.txt")
	r.Write(private, "dear diary")
	r.Write(".env", "KEY=unseen")
	r.Write("open.txt", "for all")
	r.Env = append(r.Env, "INHERITED=leaked")
	configure(r, object{"lab": with(local("serve"), "environment", object{"OWN": "given", "API_TOKEN": "tok-5f1c9a7e33b2"})})
	r.Script(fmt.Sprintf(`call lab_env {"text": "INHERITED"}
expect INHERITED=[]
call lab_env {"text": "OWN"}
expect OWN=[given]
call lab_env {"text": "API_TOKEN"}
expect API_TOKEN=[[masked secret]]
call lab_read {"text": "open.txt"}
expect for all
call lab_read {"text": ".env"}
reject unseen
call lab_read {"text": %[1]q}
reject dear diary
expect kilogo mcp allow lab --read %[1]s
call lab_write {"text": "open.txt"}
expect kilogo mcp allow lab --write %[3]s
call lab_get {"text": %[2]q}
expect kilogo mcp allow lab --host %[4]s
say Refused.
call lab_read {"text": %[1]q}
expect dear diary
call lab_get {"text": %[2]q}
expect got 200
say Granted.`, private, site.URL, r.Path("open.txt"), host))
	r.Run("run", "try").OK("Refused.")
	if r.Read("open.txt") != "for all" {
		t.Error("the server changed the workspace")
	}
	r.Run("mcp", "allow", "lab", "--host", host, "--read", private).OK("may now connect to " + host)
	r.Run("run", "again").OK("Granted.")
}

func TestWritingServerIsHeldToUndoTheGuardAndTheAgent(t *testing.T) {
	r := rig.New(t)
	r.Git("init", "-q")
	r.Write("a.txt", "old")
	r.Write("out/keep", "")
	configure(r, object{
		"all":  with(local("serve"), "sandbox.writable_paths", []string{"."}),
		"part": with(local("serve"), "sandbox.writable_paths", []string{"out"}),
	})
	r.Script(`call all_write {"text": "a.txt"}
expect this agent may not
say Planned.
call all_write {"text": "a.txt"}
call all_write {"text": ".git/hooks/pre-commit"}
call all_write {"text": "kilo.json"}
call part_write {"text": "out/b.txt"}
call part_write {"text": "c.txt"}
say Changed.`)
	r.Run("run", "--agent", "plan", "look").OK("Planned.")
	if r.Read("a.txt") != "old" {
		t.Error("a read-only agent changed a file through a server")
	}
	r.Run("run", "change").OK("Changed.")
	if r.Read("a.txt") != "new" || r.Read("out/b.txt") != "new" {
		t.Error("a granted write failed")
	}
	r.Run("undo").OK()
	for _, name := range []string{".git/hooks/pre-commit", "kilo.json", "c.txt", "out/b.txt"} {
		if _, err := os.Stat(r.Path(name)); err == nil {
			t.Errorf("%s exists", name)
		}
	}
	if r.Read("a.txt") != "old" {
		t.Error("undo missed the server's change")
	}
}

func TestUndoNamesWhatAServerMayHaveWrittenBetweenCalls(t *testing.T) {
	r := rig.New(t)
	configure(r, object{"lab": with(local("serve"), "sandbox.writable_paths", []string{"."})})
	model := r.Script("call lab_write {\"text\": \"first\"}\nhold written\nsay Done.")
	wait := r.Start(r.Command("run", "go"))
	if err := model.Await(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	r.Write("later", "by the server or the user")
	model.Release("written")
	wait().OK()
	r.Run("undo").OK("removed   first", "later: may be your change")
}

func TestRulesBindServerTools(t *testing.T) {
	r := rig.New(t)
	r.Config(rig.JSON(object{
		"mcp":        object{"lab": with(local("serve"), "alwaysAllow", []string{"echo", "env"})},
		"permission": object{"lab_env": "deny"}, "agent": object{"offline": object{"permission": object{"mcp": "deny"}}},
	}))
	r.Script(`call call_tool {"name": "lab_echo", "arguments": {"text": "hi"}}
expect echo: hi
call lab_env {}
expect there is no tool
call call_tool {"name": "lab_read", "arguments": {"text": "x"}}`)
	r.Run("run", "go").Fails("not approved: lab_read")
	r.Script("call lab_echo {}\nexpect there is no tool\nsay None.")
	r.Run("run", "--agent", "offline", "go").OK("None.")
}

func TestProjectServerNeedsTrust(t *testing.T) {
	r := rig.New(t)
	r.Write(".kilocode/mcp.json", rig.JSON(object{"mcpServers": object{"lab": object{"command": self(), "args": []string{"serve"}}}}))
	r.Run("mcp", "list").OK("There are no MCP servers", "kilogo trust")
	r.Run("trust", "--yes").OK("mcp.lab.command")
	r.Run("mcp", "debug", "lab").Fails("kilogo mcp allow lab --read " + filepath.Dir(self()))
	r.Run("mcp", "allow", "lab", "--read", filepath.Dir(self())).OK()
	r.Run("mcp", "debug", "lab").OK("lab: connected", "lab_echo", "lab:greet")
}

func TestAddAndList(t *testing.T) {
	r := rig.New(t)
	r.Run("mcp", "add", "lab", "--read", filepath.Dir(self()), "--env", "A=b=c", "--", self(), "serve", "2").OK("Added lab")
	r.Run("mcp", "add", "broken", "--", "sh", "-c", `printf 'no \033[2Jkey\n' >&2; exit 7`).OK()
	r.Run("mcp", "add", "absent", "--", "no-such-program").OK()
	r.Run("mcp", "add", "lab", "--", "x").Fails("is taken")
	r.Run("mcp", "add", "other", "--url", "ftp://example.org").Fails("must begin with")
	r.Run("mcp", "allow", "lab", "--host", "not a host").Fails()
	listed := r.Run("mcp", "ls").OK("lab: connected, 2 tools", "exited with code 7", "key", "no-such-program did not start")
	if strings.Contains(listed.Stdout, "\x1b") {
		t.Error("a server's escape sequence reached the terminal")
	}
}

func TestAddAtATerminalOffersWhatTheStartLacks(t *testing.T) {
	r := rig.New(t)
	registry := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	fmt.Fprint(keyboard, "y\ny\n")
	cmd := r.Command("mcp", "add", "lab", "--", self(), "install", registry)
	cmd.Stdin = terminal
	r.Finish(cmd).OK("Let lab read "+filepath.Dir(self())+"?", "kilogo mcp allow lab --host localhost:", "lab may now connect to localhost:", "lab: connected")
}

func running(mark string) (count int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range lines {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), mark) {
			count++
		}
	}
	return count
}

func TestStuckServerBlocksNothingAndIsNotLeftBehind(t *testing.T) {
	r, mark := rig.New(t), rand.Text()
	configure(r, object{"stuck": local("hang", mark)})
	r.Script("say Hello.")
	r.Run("run", "hi").OK("Hello.", "stuck is still starting")
	if left := running(mark); left > 0 {
		t.Fatalf("%d processes are left", left)
	}

	cmd := r.Command("mcp", "list")
	wait := r.Start(cmd)
	eventually(t, "the server and its child run", func() bool { return running(mark) == 2 })
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wait()
	eventually(t, "both have ended", func() bool { return running(mark) == 0 })
}

func TestOfferIsFixedForTheSession(t *testing.T) {
	r := rig.New(t)
	configure(r, object{"lab": with(local("count"), "environment", object{"COUNT": "2"})})
	model := r.Script(`say One.
call lab_look_up_record_2 {}
expect record 2
say Two.`)
	r.Run("run", "first").OK()
	configure(r, object{"lab": with(local("count"), "environment", object{"COUNT": "3"})})
	r.Run("run", "--continue", "second").OK("Two.")
	for i, request := range model.Requests() {
		if request.Break || !slices.Contains(request.Tools, "lab_look_up_record_1") || slices.Contains(request.Tools, "lab_look_up_record_2") {
			t.Errorf("request %d breaks the prefix (%t), or has other tools: %v", i, request.Break, request.Tools)
		}
	}
}
