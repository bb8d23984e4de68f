//go:build e2e

package browser_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"kilogo/internal/llmtest"
)

// usersChrome starts a browser that shows a page, and can reach only loopback. It returns its debugging address.
func usersChrome(t *testing.T, a *agent, page string) string {
	chrome := exec.Command(needsChromium(t), "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-port=0",
		"--user-data-dir="+a.Path("../profile"), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", page)
	chrome.Env, chrome.SysProcAttr = []string{"HOME=" + a.Home, "PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	stderr, err := chrome.StderrPipe()
	if err == nil {
		err = chrome.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-chrome.Process.Pid, syscall.SIGKILL)
		_, _ = io.Copy(io.Discard, stderr) // until the last of its processes has gone
		_ = chrome.Wait()
	})
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, address, ok := strings.Cut(lines.Text(), "listening on ws://"); ok {
			host, _, _ := strings.Cut(address, "/")
			return "http://" + host
		}
	}
	t.Fatal("Chromium did not start")
	return ""
}

func TestAttachingToTheUsersChrome(t *testing.T) {
	a, other := newAgent(t, "{}"), newSite(t, nil)
	s, signedIn := newSite(t, map[string]string{"/mine": "<title>The user's tab</title><img src=/seen>"}), make(chan struct{}, 1)
	s.HandleFunc("/sign-in", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "user", Value: "signed-in"})
		http.Redirect(w, r, "/mine", http.StatusFound)
	})
	s.HandleFunc("/seen", func(http.ResponseWriter, *http.Request) { signedIn <- struct{}{} })
	s.HandleFunc("/account", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<h1>%s</h1><img src=%s/a.png><a target=_blank href=%[2]s/b>Away</a>", r.Header.Get("Cookie"), other.URL)
	})
	chrome := usersChrome(t, a, s.URL+"/sign-in")
	<-signedIn
	a.Config(fmt.Sprintf(`{"browser": {"attach": %q}, "experimental": {"continue_loop_on_deny": true}, "permission": {"user_browser": {"*/account": "allow"}}}`, chrome))
	a.run("--allow-host", s.host)
	a.browse("navigate", "url", s.URL+"/settings").has("not approved", "the user's own browser")
	page := a.browse("navigate", "url", s.URL+"/account").has("user=signed-in", "blocked a connection to "+other.host)
	a.browse("evaluate", "text", "document.cookie").has("not available")
	a.browse("click", "ref", page.ref("Away")).has("/b was not loaded")
	a.finish()
	other.log(t).has("[]")

	for {
		response, err := http.Get(chrome + "/json/list")
		if err != nil {
			t.Fatal(err)
		}
		tabs, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if (text{t, string(tabs)}).has("/mine"); strings.Count(string(tabs), `"type": "page"`) <= 1 {
			return // the agent's tabs close a moment after they are told to
		}
	}
}

func TestFetchRendersAPage(t *testing.T) {
	needsChromium(t)
	a := newAgent(t, "{}")
	s := newSite(t, map[string]string{"/app": `<script>fetch("/data").then(r => r.text()).then(t => document.body.innerHTML = t)</script>`, "/data": "<h2>Loaded</h2>"})
	a.run("--allow-host", s.host)
	a.fetch(s.URL+"/redirect?to=/app", "render", true).has("Redirected to "+s.URL+"/app", "## Loaded").lacks("set render")
	a.fetch(s.URL+"/gone", "render", true).has("status 404")
	a.finishAndCheck()
}

func TestBrowserAsksAboutANewHostAndEndsWithTheTurn(t *testing.T) {
	needsChromium(t)
	a, proxy := newAgent(t, "{}"), newSite(t, map[string]string{"/": "<h1>Arrived</h1>"})
	a.behind(proxy)
	s, events := a.serve()
	a.send("browser", args{"action": "navigate", "url": "http://10.0.0.5/"})
	answer(s, events, "once", `"network"`, "10.0.0.5")
	a.await().has("Arrived").lacks("data:image")
	events.Await("message.part.updated", `"frame":"data:image/webp;base64,`)
	a.steps <- llmtest.Step{Say: "Done."}
	events.Await("session.idle")

	s.Call("POST /session/"+text{t, s.Call("GET /session", "").Body}.find(`"id":"(ses_\w+)"`)+"/prompt_async", `{"parts": [{"type": "text", "text": "more"}]}`).Is(204)
	a.await()
	a.browse("snapshot").has("navigate first")
	a.steps <- llmtest.Step{Say: "Done."}
	events.Await("session.idle")
}
