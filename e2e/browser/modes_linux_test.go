//go:build e2e

package browser_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kilogo/internal/sandbox/sandboxtest"
	"kilogo/internal/testenv"
)

const (
	shop = `<!doctype html><title>Shop</title><h1>Shop</h1>
<form><label>Email <input name=email></label> <label>Password <input type=password></label></form>
<button id=add>Add to cart</button><p id=cart>Items: 0</p><script src=app.js></script>`
	brokenScript = `let items = 0;
document.getElementById("add").onclick = () => {
  document.getElementById("crat").textContent = "Items: " + ++items;
};
`
)

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestAgentFindsAConsoleErrorAndFixesIt(t *testing.T) {
	needsChromium(t)
	testenv.Program(t, "python3")
	for _, mode := range []struct {
		name    string
		machine sandboxtest.Machine
		asRoot  bool
	}{
		{"full, user", nil, false}, {"full, root", nil, true},
		{"reduced, user", sandboxtest.Ubuntu(), false}, {"reduced, root", sandboxtest.Container(), true},
	} {
		t.Run(mode.name, func(t *testing.T) {
			if mode.asRoot && os.Geteuid() != 0 {
				t.Skip("it needs root")
			}
			a, users := newAgent(t, "{}"), newSite(t, map[string]string{"/": "the user's own server"})
			a.Write("index.html", shop)
			a.Write("app.js", brokenScript)
			cmd := a.Command("run", "The cart stays empty.")
			if !mode.asRoot && os.Geteuid() == 0 {
				const nobody = 65534
				a.Finish(exec.Command("chown", "-R", fmt.Sprint(nobody, ":", nobody), filepath.Dir(a.Base))).OK()
				cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			}
			a.launch(cmd, func() error {
				if mode.machine == nil {
					return cmd.Start()
				}
				return mode.machine.Do(cmd.Start)
			})

			port := freePort(t)
			address := fmt.Sprintf("http://localhost:%d/", port)
			a.call("find_tools", args{"query": "browser"}).has("navigate", `"ref"`)
			a.call("background_process", args{"action": "start", "command": fmt.Sprint("/usr/bin/python3 -m http.server -b 127.0.0.1 ", port), "ready": args{"port": port}})
			a.fetch(address).has("# Shop", "Items: 0")
			page := a.browse("navigate", "url", address).has(`"Shop"`, "Items: 0").lacks("Errors")
			a.browse("type", "ref", page.ref("Password"), "text", "dummy-password").lacks("dummy-password")
			a.browse("click", "ref", page.ref("Add to cart")).has("Errors:", "Uncaught TypeError", address+"app.js:3")
			a.call("edit", args{"filePath": "app.js", "oldString": "crat", "newString": "cart"})
			page = a.browse("reload")
			a.browse("click", "ref", page.ref("Add to cart")).has("Items: 1").lacks("Errors")
			if a.browse("screenshot"); a.images() != 1 {
				t.Errorf("the model was shown %d images", a.images())
			}

			a.browse("navigate", "url", users.URL).has("cannot open", "request_access")
			a.fetch(users.URL).has("request_access")
			users.log(t).has("[]")

			// The browser's own requests would be refused, and the user told.
			printed := a.finishAndCheck().has("• browser navigate " + address).lacks("refused a connection")
			if reduced := strings.Contains(printed.string, "reduced mode"); reduced != (mode.machine != nil) {
				t.Errorf("it ran in the wrong mode:\n%s", printed.string)
			}
		})
	}
}

// finishAndCheck ends the run, and fails if one of its processes or the browser's profile is left.
func (a *agent) finishAndCheck() text {
	t, started := a.t, descendants(a.pid)
	printed := a.finish()
	for _, pid := range started {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(line) > 0 {
			t.Errorf("%.100q outlived the session", line)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(a.Base, "tmp", "*")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
	return printed
}

func TestWithoutASandboxEachPageAsks(t *testing.T) {
	needsChromium(t)
	s := newSite(t, map[string]string{"/": "<h1>Mine</h1>"})
	a := newAgent(t, `{"experimental": {"continue_loop_on_deny": true}, "permission": {"browser": {"*/open": "allow"}}}`)
	s.HandleFunc("192.0.2.1/open", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "" {
			w.Header().Set("Proxy-Authenticate", "Basic")
			w.WriteHeader(http.StatusProxyAuthRequired)
		}
		fmt.Fprint(w, r.Header.Get("Proxy-Authorization"))
	})
	a.Env = append(a.Env, "HTTPS_PROXY=http://user:dummy@"+s.host)
	a.run("--no-sandbox")
	a.fetch(s.URL).has("not approved", "there is no sandbox")
	a.browse("navigate", "url", s.URL).has("not approved")
	s.log(t).has("[]")
	a.browse("navigate", "url", s.URL+"/open").has(`heading "Mine"`)
	a.browse("navigate", "url", "http://192.0.2.1/open").has("Basic ")
	a.finishAndCheck()
}

func TestAMissingBrowserIsNamed(t *testing.T) {
	for name, want := range map[string]string{"missing": "browser.path is", "project/chrome": "browser.path is", "bin/chrome": "no display here"} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, "{}")
			a.Config(fmt.Sprintf(`{"browser": {"path": %q}}`, filepath.Join(a.Base, name)))
			for _, file := range []string{a.Path("chrome"), filepath.Join(a.Base, "bin/chrome")} {
				a.Write(file, "#!/bin/sh\necho no display here >&2\n")
				a.Finish(exec.Command("chmod", "+x", file)).OK()
			}
			a.Write(filepath.Join(a.Base, "bin/icudtl.dat"), "")
			a.run()
			a.browse("navigate", "url", "index.html").has(want)
			a.finish()
		})
	}
}
