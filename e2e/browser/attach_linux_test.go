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

// attached starts an agent in the user's Chrome, where it may act on the pages of s.
func attached(t *testing.T, a *agent, s *site, flags ...string) {
	a.Config(fmt.Sprintf(`{"browser": {"attach": %q}, "experimental": {"continue_loop_on_deny": true}, "permission": {"user_browser": {"%s/*": "allow"}}}`,
		usersChrome(t, a, "about:blank"), s.URL))
	a.run(append(flags, "--allow-host", s.host)...)
}

func TestTheUsersChromeOpensNoSocketToOtherHosts(t *testing.T) {
	a, other := newAgent(t, "{}"), newSite(t, nil)
	// Each attempt ends in an error or in the server's refusal, and the page then says so.
	attempt := fmt.Sprintf(`const attempt = (scope, path, host = %q) => new Promise(done => {
		try { new scope.WebSocket.prototype.constructor("ws://" + host + path).onclose = done } catch (error) { console.error(error.message); done() }
	});`, strings.TrimPrefix(other.URL, "http://"))
	s := newSite(t, map[string]string{"/page": `<body><script>` + attempt + `
		const worker = source => new Promise(done => new Worker(URL.createObjectURL(new Blob([source]))).onmessage = message => done(message.data));
		const ways = 'typeof RTCPeerConnection + typeof WebTransport + typeof WebSocketStream + typeof SharedWorker';
		const frame = document.body.appendChild(document.createElement("iframe")).contentWindow;
		Promise.all([worker(` + "`" + attempt + `attempt(self, "/worker").then(() => postMessage(${ways}))` + "`" + `),
			attempt(self, "/own", location.host), attempt(self, "/page"), attempt(frame, "/frame"),
		]).then(([inWorker]) => fetch("/tried?" + inWorker + eval(ways) + frame.eval(ways)));
		</script><button onclick="attempt(window.open(), '/pop-up').then(() => fetch('/tried'))">Pop</button>`})
	tried := make(chan string, 2)
	s.HandleFunc("/tried", func(_ http.ResponseWriter, r *http.Request) { tried <- r.URL.RawQuery })
	attached(t, a, s)
	a.browse("navigate", "url", s.URL+"/page").has("allows WebSockets only to the page's host")
	text{t, <-tried}.has("undefined").lacks("function")
	a.browse("press", "text", "Control+v").has("the clipboard is the user's own")
	a.browse("click", "text", "Pop")
	<-tried
	a.finish()
	s.log(t).has("/own")
	other.log(t).has("[]")
}

func TestApprovalOfOneSiteShowsNoOther(t *testing.T) {
	a, mail := newAgent(t, "{}"), newSite(t, map[string]string{"/inbox": "<title>Private</title><h1>Private</h1><script>console.error('Private')</script>"})
	s := newSite(t, map[string]string{"/": "<a href=" + mail.URL + "/inbox>Mail</a>"})
	attached(t, a, s, "--allow-host", mail.host)
	a.browse("navigate", "url", s.URL+"/redirect?to="+mail.URL+"/inbox").has("now on " + mail.URL + ", which").lacks("Private")
	a.browse("snapshot").has("not approved")
	a.browse("navigate", "url", s.URL)
	a.browse("click", "text", "Mail").has("snapshot asks for it").lacks("Private")
	a.finish()
}

func TestAttachingGoesOnlyToTheConfiguredAddress(t *testing.T) {
	a, other := newAgent(t, "{}"), newSite(t, nil)
	impostor := newSite(t, map[string]string{"/json/version": `{"webSocketDebuggerUrl": "ws` + strings.TrimPrefix(other.URL, "http") + `/away"}`})
	a.Config(fmt.Sprintf(`{"browser": {"attach": %q}}`, impostor.URL))
	a.run("--auto")
	a.browse("navigate", "url", impostor.URL).has("cannot attach")
	a.finish()
	other.log(t).has("[]")
}

func TestARuleThatAsksHoldsBehindARedirect(t *testing.T) {
	needsChromium(t)
	a := newAgent(t, `{"experimental": {"continue_loop_on_deny": true}, "permission": {"webfetch": {"*/admin": "ask"}, "browser": {"*/private": "ask"}}}`)
	s := newSite(t, map[string]string{"/admin": "Hidden", "/private": "Hidden"})
	a.run("--allow-host", s.host)
	a.fetch(s.URL+"/redirect?to=/admin&", "render", true).has("not approved").lacks("Hidden")
	a.browse("navigate", "url", s.URL+"/redirect?to=/private&").has("snapshot asks for it").lacks("Hidden")
	a.finishAndCheck()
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
