package confine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kilogo/internal/atomicfile"
	"kilogo/internal/confine/record"
	"kilogo/internal/egress"
	"kilogo/internal/sandbox"
	"kilogo/internal/testenv"
)

func TestADeniedPathIsExplainedAndCanBeGranted(t *testing.T) {
	f := newFixture(t, `put "$O/my notes" private; put .env dummy; put .kilocodeignore keys/; put keys/a dummy; put ~/.aws/config`).start(Options{})
	other, project := f.at("other"), f.at("project")
	ask := func(kind Kind, path string) string { return fmt.Sprintf("kind %q and target %q", kind, path) }

	f.expect(f.run(`cat "$O/my notes"`), "Sandbox policy blocked reading", ask(Read, other+"/my notes"))
	f.expect(f.run(`cat ~/.aws/config`), ask(Read, f.at("home/.aws/config")))
	f.expect(f.run(`touch "$O/new"`), "Sandbox policy blocked", other)
	f.grant(Read, "../other")
	f.expect(f.run(`cat "$O/my notes"; touch "$O/new"`), "private", ask(Write, other))
	f.grant(Write, other)
	f.grant(Read, other)
	f.expect(f.run(`touch "$O/new"`), "!Sandbox")
	f.outside(`test -e "$O/new"`)

	f.expect(f.run(`cat .env`), "!dummy", ask(Read, project+"/.env"))
	f.expect(f.run(`cat keys/a`), "!dummy", ask(Read, project+"/keys"))
	f.grant(Read, ".env")
	f.grant(Read, "keys")
	f.expect(f.run(`cat .env keys/a`), "dummy\ndummy")

	f.expect(f.run(`git config core.pager less`), ask(Write, project+"/.git/config"))
	f.expect(f.run(`put .vscode/tasks.json`), "took back", ask(Write, project+"/.vscode/tasks.json"))
	f.grant(Write, ".git/config")
	f.grant(Write, ".git/hooks/pre-push")
	f.grant(Write, ".vscode/tasks.json")
	f.expect(f.run(`git config core.pager less; put .git/hooks/pre-push; put .vscode/tasks.json`), "!Sandbox")
	f.outside(`git config core.pager; test -e .git/hooks/pre-push; test -e .vscode/tasks.json`)
}

func TestOrdinaryErrorsAreNotBlamedOnPolicy(t *testing.T) {
	f := newFixture(t, `put script; chmod 444 script`).start(Options{})
	f.expect(f.run(`cat missing.txt /no/such/file /usr/none /tmp/none ~/.none; ./script; nosuchprogram; echo "GET https://example.org/usr: not found"`), "!Sandbox")
}

func TestFileToolsAreRefusedWhatWouldNotLast(t *testing.T) {
	f := newFixture(t, `ln -s .git/hooks h; put ~/notes`).start(Options{})
	for _, name := range []string{"project/kilo.json", "project/a/.vscode/tasks.json", "project/h/pre-commit", "project/a/.git/config", "home/notes", "home/new", "other/new"} {
		if err := f.WriteFile(f.at(name), nil); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("writing %s: %v", name, err)
		}
		f.expect(f.Explain(f.at(name), true), "Sandbox policy blocked writing")
	}
	for _, path := range []string{"/tmp/note", f.at("project/.env"), f.at("project/.kilo/plans/p.md")} {
		if err := f.WriteFile(path, []byte("mine")); err != nil {
			t.Error(err)
		}
		f.expect(f.run("cat "+path), "mine")
	}
}

func TestWhatTheUserDoesBetweenCommandsStands(t *testing.T) {
	f := newFixture(t, "").start(Options{})
	f.run("true")
	f.outside(`put .vscode/tasks.json mine; git config core.pager less; put .env dummy`)
	f.expect(f.run(`cat .env; git add .; git status --short; git config core.pager bad`), "!dummy", "!A  .env", "A  .vscode/tasks.json", "!took back")
	f.outside(`test -e .vscode/tasks.json; test "$(git config core.pager)" = less`)
}

func TestADaemonCannotPassForTheUser(t *testing.T) {
	f := newFixture(t, "mkfifo go done").start(Options{})
	f.run(`(cat go; put kilo.json; echo > done; cat go; put kilo.jsonc; echo > done; sleep 60) > /dev/null 2>&1 &`)
	f.outside(`echo > go; cat done`)
	f.expect(f.run("true"), "took back the change to "+f.at("project/kilo.json"))
	f.outside(`echo > go; cat done`)
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	f.outside(`test ! -e kilo.json; test ! -e kilo.jsonc; test -z "$(ls ~/.cache/kilogo/run)"`)
	f.expect(f.told(), "kilo.jsonc is protected", "kilogo sandbox approve")
}

func TestADaemonsChangeIsTakenBackWithNoFurtherCommand(t *testing.T) {
	f, held := newFixture(t, "mkfifo go").start(Options{}), make(chan string, 1)
	f.OnHeld(func(path string) { held <- path })
	f.run(`(cat go; mkdir .kilo; touch .kilo/kilo.json; sleep 60) > /dev/null 2>&1 &`)
	f.outside(`echo > go`)
	select {
	case path := <-held:
		f.expect(path, ".kilo/kilo.json")
	case <-time.After(time.Minute):
		t.Error("the change stood")
	}
}

func TestWhatCanNeverBeGranted(t *testing.T) {
	f := newFixture(t, `put ~/.local/share/kilogo/auth.json dummy; put ~/.local/share/app/a shown; put ~/.config/app/a; put ~/.ssh/key; ln -s ~/.ssh docs; mkdir "$O/a" "$O/b"`).start(Options{})
	f.expect(f.refusal(Read, "~/.local/share/kilogo/auth.json"), "kilogo's own")
	f.expect(f.refusal(Write, "~/.config"), "kilogo's own")
	f.expect(f.refusal(Read, "~"), "whole home")
	f.expect(f.refusal(Read, "/"), "whole home")
	f.expect(f.refusal(Read, "/proc/1"), "kernel")
	f.expect(f.refusal(Write, "../other/missing"), "does not exist")
	f.expect(f.refusal("all", "."), "read, write or host")
	if shown, _ := f.Normalize(Read, "docs"); shown != f.at("home/.ssh") {
		t.Errorf("the user would be asked about %q", shown)
	}
	f.outside(`rmdir "$O/a"; ln -s b "$O/a"`)
	if f.Grant(Read, f.at("other/a")) == nil {
		t.Error("a path that had become a link was granted")
	}
	f.grant(Read, "~/.local/share")
	f.expect(f.run("cat ~/.local/share/app/a ~/.local/share/kilogo/auth.json"), "shown", "!dummy")
}

func TestConfiguredPaths(t *testing.T) {
	f := newFixture(t, `put ~/.ssh/key dummy; put ~/data/a shown; ln -s ~/.ssh out; mkdir ~/.cache; put .env mine
		put ~/.config/kilogo/kilogo.json '{"sandbox": {"writable_paths": ["~/.cache", "~/missing", "'"$PWD"'/out"], "readable_paths": ["~/data", "'"$PWD"'", "'"$PWD"'/.env"]}}'`).start(Options{})
	f.expect(f.run(`cat ~/data/a out/key .env; touch ~/.cache/new new ~/.cache/kilogo/new; put "$GOCACHE/a"; ls "$GOCACHE"`), "shown", "mine", "!dummy", "\na\n")
	f.outside(`test -e ~/.cache/new; test -e new; test ! -e ~/.cache/kilogo/new`)
	f.expect(f.told(), "missing does not exist", "out leads through a link")
}

func TestManagedAndReadOnlySandboxesGrantNothing(t *testing.T) {
	f := newFixture(t, settings(managedSettings, `"allowed_hosts": [], "writable_paths": [], "readable_paths": []`)).start(Options{})
	for kind, target := range map[Kind]string{Host: "example.org", Read: "../other", Write: "../other"} {
		f.expect(f.refusal(kind, target), "administrator")
	}
	f = newFixture(t, `put ~/.ssh/key dummy; ln -s ~/.ssh/key kilo.json; ln -s ~/.ssh .vscode; put .env dummy`).start(Options{ReadOnly: true})
	f.expect(f.run("cat kilo.json .vscode/key .env; touch ./new"), "!dummy", "this agent is read-only")
	f.expect(f.refusal(Write, "."), "read-only")
}

func TestOwnFoldersInsideTheWorkspace(t *testing.T) {
	f := newFixture(t, `put dotfiles/kilogo.json {}; put data/auth.json dummy; put .gitignore data; git add .
		mkdir -p ~/.config ~/.local/share; ln -s "$PWD/dotfiles" ~/.config/kilogo; ln -s "$PWD/data" ~/.local/share/kilogo`).start(Options{})
	f.expect(f.run(`cat data/auth.json; put dotfiles/kilogo.jsonc; git diff --quiet && echo unchanged`), "!dummy", "unchanged")
	f.outside(`test ! -e dotfiles/kilogo.jsonc`)
}

func TestTheHomeFolderIsNoWorkspace(t *testing.T) {
	f := newFixture(t, "")
	for _, dir := range []string{f.at("home"), "/"} {
		f.launch(dir, Options{})
		_, err := f.Spawn(sandbox.Command{Argv: []string{"true"}})
		f.expect(fmt.Sprint(err), "whole home folder", "change to the folder of a project")
	}
}

func serve(t *testing.T) (port int) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func TestHostsAreRefusedExplainedGrantedAndLogged(t *testing.T) {
	testenv.Program(t, "curl")
	f, port := newFixture(t, "").start(Options{}), serve(t)
	host := fmt.Sprint("localhost:", port)
	f.expect(f.run("curl -sf --noproxy '' "+host), "!served", "Sandbox policy blocked a connection to "+host, fmt.Sprintf(`kind "host" and target %q`, host))
	f.expect(f.told(), "--allow-host "+host)
	f.expect(f.run("curl -sS "+host), "!served", "Sandbox policy", fmt.Sprintf(`kind "host" and target %q`, host))
	f.grant(Host, host)
	f.expect(f.run("curl -s --noproxy '' "+host+"; curl -s --noproxy '*' "+host), "servedserved", "!Sandbox")
	entries, _ := record.Read(LogDir(f.cfg), "test")
	var kinds []string
	for _, entry := range entries {
		kinds = append(kinds, string(entry.Kind))
	}
	f.expect(strings.Join(kinds, " "), "refused granted reached")
}

func TestAlwaysLastsForTheProjectUnlessTheNetworkIsDenied(t *testing.T) {
	testenv.Program(t, "curl")
	var questions atomic.Int32
	opts := Options{Ask: func(context.Context, egress.Host) egress.Answer { questions.Add(1); return egress.Always }}
	f, fetch := newFixture(t, ""), fmt.Sprint("curl -sf --noproxy '' localhost:", serve(t))
	for range 2 {
		f.expect(f.start(opts).run(fetch), "served")
	}
	f.outside(`test -z "$(ls -A | grep -v .git)"; ` + settings("kilo.json", `"network": "deny"`))
	f.expect(f.start(opts).run(fetch), "!served", `sandbox.network is "deny"`)
	if n := questions.Load(); n != 1 {
		t.Errorf("%d questions", n)
	}
}

func TestSavingAHostLosesNoOther(t *testing.T) {
	f := newFixture(t, "").start(Options{})
	testenv.Must(t, f.Ready())
	path, host := HostsFile(f.cfg), egress.Host{Name: "b.example.org", Port: 443}
	testenv.Must(t, atomicfile.Write(path, []byte("\xff\xfea\x00.\x00t\x00e\x00s\x00t\x00\r\x00\n\x00"))) // as Notepad can save it
	testenv.Must(t, f.saveHost(host))
	if saved, err := f.savedHosts(); len(saved) != 2 || saved[0] != "a.test" || saved[1] != host.String() {
		t.Errorf("got %q, %v", saved, err)
	}
	testenv.Must(t, os.Remove(path))
	testenv.Must(t, os.Symlink(path, path))
	f.expect(fmt.Sprint(f.saveHost(host)), "mend or remove")
}

func TestNetworkAllowSharesTheHosts(t *testing.T) {
	testenv.Program(t, "curl")
	f := newFixture(t, settings(userSettings, `"network": "allow"`)).start(Options{})
	f.expect(f.run(fmt.Sprint("curl -s localhost:", serve(t))), "served")
}

func TestADevServerOutlivesItsCommandAndIsForwarded(t *testing.T) {
	testenv.Program(t, "curl")
	testenv.Program(t, "/usr/bin/python3")
	f, port := newFixture(t, "put index.html page; mkfifo up").start(Options{}), serve(t) // the port is taken outside
	f.run(fmt.Sprintf(`/usr/bin/python3 -um http.server -b 127.0.0.1 %d > up 2> /dev/null < /dev/null & read line < up`, port))
	f.expect(f.run(fmt.Sprint("curl -s localhost:", port)), "page")
	url, err := f.Forward(port)
	if again, _ := f.Forward(port); err != nil || again != url {
		t.Fatal(url, again, err)
	}
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	f.expect(string(body), "page")
}

func TestAForwardedServerDoesNotTakeAServicesPort(t *testing.T) {
	var ports [2]int
	var listeners [2]net.Listener
	for i := range ports {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		listeners[i], ports[i] = listener, listener.Addr().(*net.TCPAddr).Port
	}
	f := newFixture(t, fmt.Sprintf(`mkdir -p ../home/.config/kilo
echo '{"provider": {"lab": {"options": {"baseURL": "http://localhost:%d/v1"}}}}' >../home/.config/kilo/kilo.json`, ports[0])).start(Options{})
	for i, port := range ports {
		listeners[i].Close()
		url, err := f.Forward(port)
		if same := strings.HasSuffix(url, fmt.Sprint(":", port)); err != nil || same != (i == 1) {
			t.Errorf("port %d of %v is forwarded to %s, %v", port, ports, url, err)
		}
	}
	if !expectsService(f.cfg, 11434) {
		t.Error("Ollama's usual port may be taken")
	}
}

// BenchmarkCommand includes both checks of the guard.
func BenchmarkCommand(b *testing.B) {
	f := newFixture(b, "put .env").start(Options{})
	b.Run("confined", func(b *testing.B) {
		for b.Loop() {
			process, err := f.Spawn(sandbox.Command{Argv: []string{"/bin/true"}, Dir: f.cfg.Dir})
			if err != nil {
				b.Fatal(err)
			}
			code, _ := process.Wait()
			f.AfterCommand(f.cfg.Dir, "", code)
		}
	})
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			process, err := os.StartProcess("/bin/true", []string{"true"}, &os.ProcAttr{})
			if err != nil {
				b.Fatal(err)
			}
			_, _ = process.Wait()
		}
	})
}

func TestOnlyTheUsersOwnConnectionsGetToASharedListener(t *testing.T) {
	for uid, admitted := range map[int]bool{os.Geteuid(): true, os.Geteuid() + 1: false} {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.Listener = ownUserListener{server.Listener, uid}
		server.Start()
		response, err := http.Get(server.URL)
		if err == nil {
			response.Body.Close()
		}
		if server.Close(); (err == nil) != admitted {
			t.Errorf("for user %d: %v", uid, err)
		}
	}
}
