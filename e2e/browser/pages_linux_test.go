//go:build e2e

package browser_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const controls = `<!doctype html><title>Controls</title>
<style>#menu a {display: none} #menu:hover a {display: inline} @media (max-width: 500px) {#wide {display: none}}</style>
<form onsubmit="event.preventDefault(); out.textContent = 'Sent ' + JSON.stringify([...new FormData(this).values()])">
<label>Name <input name=name value=old></label>
<label>Size <select name=size><option>Small<option value=l>Large</select></label>
<label>Day <input type=date name=day></label>
<label><input type=checkbox name=gift> Gift</label><button>Send</button></form>
<p id=out></p><p id=wide>Only when wide</p>
<div id=menu><button>Menu</button><a href=/second>Hidden link</a></div>
<div style="position: relative"><button>Behind</button><div id=veil style="position: absolute; inset: 0"></div></div>
<button onclick="out.textContent = confirm('Sure?') + ' ' + prompt('Name?'); alert('Bye')">Ask</button>
<a href=/second target=_blank>Pop-up</a> <a href=/file>Download</a> <input type=file aria-label=Upload>
<button onclick="fetch('/missing'); console.log('plain', {a: 1}); console.error('bad', 7); Promise.reject(new Error('late'))">Fail</button>
<div onclick="this.textContent = 'Card opened'"><span>A <b>plain</b> card</span></div><p>Twice<p>Twice</p>
<iframe src=/framed></iframe>
<div style="height: 3000px"></div><button onclick="this.textContent = 'Reached'">Far down</button>`

func TestActions(t *testing.T) {
	needsChromium(t)
	a := newAgent(t, "{}")
	s := newSite(t, map[string]string{
		"/{$}": controls, "/second": `<title>Second</title><script>console.error("early")</script><button onclick="window.close()">Leave</button>`,
		"/huge":   strings.Repeat("<i></i>", 20_001) + "Its words",
		"/framed": `<button onclick="this.textContent = 'Framed and clicked'">In a frame</button>`,
	})
	s.HandleFunc("/file", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", "attachment; filename=report.csv")
	})
	a.run("--allow-host", s.host)
	a.browse("snapshot").has("navigate first")
	page := a.browse("navigate", "url", s.URL).has("A plain card\nTwice\nTwice").lacks("Hidden link", "Errors")

	a.browse("type", "ref", page.ref("Size"), "text", "Huge").has(`only ["Small","Large"]`)
	a.browse("type", "ref", page.ref("Size"), "text", "Large")
	a.browse("type", "ref", page.ref("Day"), "text", "2030-01-02")
	a.browse("click", "ref", page.ref("Gift")).has("checked")
	a.browse("type", "ref", page.ref("Name"), "text", `é "quoted"`)
	a.browse("press", "text", "!")
	a.browse("press", "text", "enter").has(`Sent ["é \"quoted\"!","l","2030-01-02","on"]`)
	a.browse("type", "ref", page.ref("Send"), "text", "x").has("takes no text")
	a.browse("click", "ref", page.ref("Behind")).has(`is covered by <div id="veil"`)
	a.browse("hover", "ref", page.ref("Menu")).has("Hidden link")
	a.browse("click", "ref", page.ref("In a frame")).has("Framed and clicked")
	a.browse("click", "text", "A plain card").has("Card opened")
	a.browse("click", "text", "Twice").has("2 elements show")
	a.browse("click", "x", 5000, "y", 0).has("outside the window")

	a.browse("click", "ref", page.ref("Ask")).has(`"Sure?", which was dismissed`, `alert "Bye"`, "false null")
	a.browse("click", "ref", page.ref("Ask"), "dialog", "Kim").has("true Kim")
	a.browse("click", "ref", page.ref("Download")).has("download of " + s.URL + "/file was refused")
	a.browse("click", "ref", page.ref("Upload")).has("asked for a file")
	a.browse("click", "ref", page.ref("Fail")).has("GET "+s.URL+"/missing: HTTP 404", "console.error: bad 7", "Error: late").lacks("plain {")
	a.browse("console").has("console.log: plain {a: 1}", "bad 7")

	popUp := a.browse("click", "ref", page.ref("Pop-up")).has("new tab", `"Second"`, "console.error: early")
	a.browse("click", "ref", popUp.ref("Leave")).has("has closed", `"Controls"`)
	a.browse("click", "ref", page.ref("Pop-up")).has(`"Second"`)
	a.browse("close").has(`"Controls"`)

	a.browse("resize", "x", 400, "y", 500).has("Outline").lacks("Only when wide")
	a.browse("scroll", "text", "down", "x", 5, "y", 490).has("showing pixels 400-900")
	a.browse("click", "ref", page.ref("Far down")).has("Reached")
	a.browse("screenshot", "fullPage", true)
	a.browse("evaluate", "text", "const n = await 2; ({n, width: innerWidth})").has(`{"n":2,"width":400}`)
	a.browse("evaluate", "text", "nothing.here").has("ReferenceError")

	a.browse("navigate", "url", s.URL+"/missing").has("HTTP 404")
	a.browse("click", "ref", page.ref("Send")).has("take a snapshot")
	a.browse("back").has(`"Controls"`)
	a.browse("navigate", "url", s.URL+"/huge").has("too large to outline", "Its words")
	a.browse("close").has("The browser is closed")
	a.finish().lacks("refused a connection")
}

func TestHangsAndCrashes(t *testing.T) {
	needsChromium(t)
	a := newAgent(t, "{}")
	s := newSite(t, map[string]string{"/": `<h1>Alive</h1><button onclick="for (;;);">Spin</button>`})
	a.run("--allow-host", s.host)
	page := a.browse("navigate", "url", s.URL)
	a.browse("navigate", "url", s.URL+"/silent", "timeout", 1).has("no answer came within 1 s")
	a.browse("click", "ref", page.ref("Spin"), "timeout", 2).has("endless loop")
	a.browse("snapshot").has("Alive")

	a.killDescendants("--type=renderer")
	a.browse("snapshot").has("has crashed")
	a.browse("navigate", "url", s.URL+"/again").has("Alive")
	a.killDescendants("--remote-debugging-pipe")
	a.browse("snapshot").has("the browser has crashed")
	a.browse("navigate", "url", s.URL+"/once-more").has("Alive")
	a.finish()
}

func TestOnlyGrantedHostsAreReached(t *testing.T) {
	needsChromium(t)
	a := newAgent(t, `{"permission": {"browser": {"*/private*": "deny"}}}`)
	proxy := newSite(t, map[string]string{
		"/": `<h1>Granted</h1><img src=http://pictures.example.org/a.png><a href=/private/page>Private</a><script>new WebSocket("ws://socket.example.org")</script>`,
	})
	a.behind(proxy)
	a.run("--allow-host", "192.0.2.1", "--allow-host", proxy.secureHost())
	a.browse("navigate", "url", proxy.secure.URL).has("Granted")
	a.browse("navigate", "url", "https://192.0.2.1/").has("ERR_CERT_")
	page := a.browse("navigate", "url", "http://192.0.2.1/").has("Granted", "blocked a connection to pictures.example.org", "request_access")
	a.browse("click", "ref", page.ref("Private")).has("/private/page was not loaded: denied by the permission rules")
	a.browse("navigate", "url", "http://192.0.2.1/redirect?to=http://other.example.org/").has("blocked a connection to other.example.org")
	a.browse("navigate", "url", "chrome://version").has("not a URL that starts with")
	a.finish()
	proxy.log(t).has("192.0.2.1/").lacks("example.org", "private", "google")
}

func TestFilesAreThoseThatTheModelMayRead(t *testing.T) {
	needsChromium(t)
	a := newAgent(t, `{"permission": {"read": {"*.key": "deny"}}}`)
	a.Write("my site/index.html", `<h1>Local</h1><script type=module src=main.js></script><iframe src=../notes.txt></iframe>`)
	a.Write("my site/main.js", `document.body.append("Module ran"); throw new Error("in a file")`)
	a.Write(".kilocodeignore", "notes.txt\n")
	a.Write("notes.txt", "dummy-secret")
	a.Write("server.key", "dummy-secret")
	a.Git("init")
	a.Git("add", ".") // commands can read what git tracks
	a.Write(".env", "dummy-secret")
	outside := filepath.Join(a.Home, "diary.txt")
	a.Write(outside, "dummy-secret")
	a.run()
	a.browse("navigate", "url", "file://"+a.Dir+"/my%20site/").has("Local")
	a.browse("navigate", "url", "my site/index.html").has("Local", "Module ran", "file://"+a.Dir+"/my%20site/main.js:1", ".kilocodeignore").lacks(".localhost")
	for _, path := range []string{a.Path("notes.txt"), a.Path("server.key"), a.Path(".env"), outside} {
		a.browse("evaluate", "text", "fetch('"+path+"').then(r => r.text())").has("was not loaded")
	}
	a.browse("evaluate", "text", "location = 'file://"+a.Path("notes.txt")+"'").has("Not allowed to load local resource")
	a.browse("navigate", "url", "file://"+a.Path("notes.txt")).has(".kilocodeignore")
	a.browse("navigate", "url", "file://"+a.Dir).has("it is a folder")
	text{t, a.last.Transcript()}.lacks("dummy-secret")
	a.finish()
}

// descendants returns the processes that pid has started, at any depth.
func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, field := range strings.Fields(string(children)) {
			child, _ := strconv.Atoi(field)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

// killDescendants kills those of kilogo's own processes that have an argument.
func (a *agent) killDescendants(argument string) {
	for _, pid := range descendants(a.pid) {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), argument) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone with its parent
		}
	}
}
