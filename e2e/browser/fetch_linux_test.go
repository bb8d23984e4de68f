package browser_test

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

func TestFetchChecksEachRedirect(t *testing.T) {
	a := newAgent(t, `{"permission": {"webfetch": {"http://192.0.2.2/private*": "deny", "*://denied.example.org/*": "deny"}}}`)
	proxy, users := newSite(t, map[string]string{"/": "<title>Guide</title><h1>Start</h1><a href=next>Next</a>"}), newSite(t, nil)
	proxy.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/loop", http.StatusFound) })
	proxy.HandleFunc("/moved", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><meta http-equiv="Refresh" content="0; URL='%s'"><p>Redirecting…`, r.FormValue("to"))
	})
	a.behind(proxy)
	a.Write("../authority.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.secure.Certificate().Raw})))
	a.Env = append(a.Env, "SSL_CERT_FILE="+a.Path("../authority.pem"))
	a.run("--allow-host", "192.0.2.1", "--allow-host", "192.0.2.2", "--allow-host", proxy.secureHost())
	a.fetch(proxy.secure.URL).has("# Start")
	a.fetch("https://192.0.2.1/").has("certificate is valid for")
	const redirect = "http://192.0.2.1/redirect?to="
	a.fetch(redirect+"http://192.0.2.2/docs/").has("Redirected to http://192.0.2.2/docs/", "Title: Guide", "# Start", "[Next](http://192.0.2.2/docs/next)")
	a.fetch(redirect+"http://other.example.org/").has("blocked a connection to other.example.org", "request_access")
	a.fetch(redirect + "http://192.0.2.2:80/docs/../private").has("denied by the permission rules")
	a.fetch("http://ｄenied。example.org:080/").has("denied by the permission rules")
	a.fetch("http://192.0.2.1/moved?to=docs/").has("Redirected to http://192.0.2.1/docs/", "# Start")
	a.fetch("http://192.0.2.1/moved?to=http://192.0.2.2/private").has("denied by the permission rules")
	a.fetch(redirect + "file:///etc/passwd").has("redirect was not followed")
	a.fetch(redirect + users.URL).has("request_access")
	a.fetch("http://192.0.2.1/loop").has("redirects more than 10 times")
	a.fetch("example.org/page").has("not a URL that starts with")
	a.finish().has("--allow-host other.example.org")
	proxy.log(t).lacks("example.org", "private")
	users.log(t).has("[]")
}

func TestFetchBoundsWhatItReturns(t *testing.T) {
	a := newAgent(t, `{"tool_output": {"max_lines": 20}}`)
	var long strings.Builder
	for i := range 500 {
		fmt.Fprintf(&long, "<p>Paragraph %d.</p>", i)
	}
	s := newSite(t, map[string]string{"/long": long.String(), "/app": "<div id=root></div><script src=app.js></script>"})
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))); err != nil {
		t.Fatal(err)
	}
	s.HandleFunc("/logo", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(picture.Bytes()) })
	s.HandleFunc("/archive", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "\x1f\x8b\x08\x00\x00") })
	s.HandleFunc("/report.docx", func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		defer archive.Close()
		part, _ := archive.Create("_rels/.rels")
		_, _ = io.WriteString(part, `<Relationships><Relationship Id="1" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>`)
		part, _ = archive.Create("word/document.xml")
		_, _ = io.WriteString(part, `<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><body><p><r><t>Yearly report</t></r></p></body></document>`)
	})
	a.run("--allow-host", s.host)
	saved := a.fetch(s.URL + "/long").has("Paragraph 0.").lacks("Paragraph 250.").find(`(/\S+/output\S+?)[,.;\]]?\s`)
	a.call("grep", args{"pattern": "Paragraph 250", "path": saved}).has("Paragraph 250.")
	if a.fetch(s.URL + "/logo").has("image/png"); a.images() != 1 {
		t.Errorf("the model was shown %d images", a.images())
	}
	a.fetch(s.URL+"/archive").has("application/x-gzip", "download it with a command")
	a.fetch(s.URL + "/report.docx").has("Yearly report")
	a.fetch(s.URL+"/gone").has("status 404", "page not found")
	a.fetch(s.URL+"/silent", "timeout", 1).has("within 1 s")
	a.fetch(s.URL + "/app").has("set render")
	a.finish()
}

// serve starts a turn in `kilogo serve`, where a person can be asked.
func (a *agent) serve() (s *rig.Server, events *rig.Stream) {
	s = a.Serve()
	events = s.Follow("/event")
	s.Call("POST /session/"+s.Call("POST /session", "{}").ID()+"/prompt_async", `{"parts": [{"type": "text", "text": "go"}]}`).Is(204)
	a.await()
	return s, events
}

func answer(s *rig.Server, events *rig.Stream, reply string, texts ...string) {
	s.Call("POST /permission/"+events.AwaitID("permission.asked", texts...)+"/reply", `{"reply": "`+reply+`", "interactive": true}`).OK()
}

func TestFetchAsksAboutANewHost(t *testing.T) {
	a, proxy := newAgent(t, "{}"), newSite(t, map[string]string{"/": "Arrived"})
	a.behind(proxy)
	s, events := a.serve()
	a.send("webfetch", args{"url": "http://10.0.0.5/redirect?to=http://other.example.org/"})
	answer(s, events, "once", `"network"`, "10.0.0.5")
	answer(s, events, "reject", `"network"`, "other.example.org")
	a.await().has("the user declined it")
	a.fetch("http://10.0.0.5/").has("Arrived")
	a.steps <- llmtest.Step{Say: "Done."}
	events.Await("session.idle")
}

func TestAModeWithoutTheBrowserGroupHasNoWebTools(t *testing.T) {
	for groups, offered := range map[string]bool{"read, command": false, "browser": true} {
		t.Run(groups, func(t *testing.T) {
			a := newAgent(t, `{"web_search": {"provider": "searxng", "base_url": "https://search.example.org"}}`)
			a.Write(".kilocodemodes", "customModes:\n- {slug: helper, name: Helper, roleDefinition: Help., groups: ["+groups+"]}\n")
			a.Run("trust", "--yes").OK()
			a.run("--agent", "helper")
			tools := text{t, strings.Join(a.last.Tools, " ")}
			if result := a.browse("snapshot"); offered {
				tools.has("webfetch", "websearch")
				result.has("navigate first")
			} else {
				tools.lacks("web")
				result.has("reaches no tool")
			}
			a.finish()
		})
	}
}
