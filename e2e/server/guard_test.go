package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

// routes returns every route of the document, with its parameters filled in.
func routes(s *rig.Server, sessionID string) (all []string) {
	var document struct{ Paths map[string]map[string]any }
	s.Call("GET /doc", "").Into(&document)
	for path, methods := range document.Paths {
		path = regexp.MustCompile(`\{\w+}`).ReplaceAllString(strings.Replace(path, "{sessionID}", sessionID, 1), "x")
		for method := range methods {
			all = append(all, strings.ToUpper(method)+" "+path)
		}
	}
	return all
}

func with(request *http.Request, header ...string) *http.Request {
	for i := 0; i < len(header); i += 2 {
		if request.Header.Set(header[i], header[i+1]); header[i] == "Host" {
			request.Host = header[i+1]
		}
	}
	return request
}

func TestEveryRouteNeedsThePassword(t *testing.T) {
	_, s, session := start(t, "", "")
	all := routes(s, filepath.Base(session))
	if len(all) < 80 {
		t.Fatalf("the document has only %d routes", len(all))
	}
	// What signs a browser in is open to all, and takes no body.
	const messages = "GET /kilogo/messages"
	s.Send(with(s.Request(messages+"?locales=../../x,de", ""), "Authorization", "")).OK(`"code":"de"`)
	s.Send(with(s.Request(messages, "{}"), "Authorization", "")).Is(413)
	all = slices.DeleteFunc(all, func(route string) bool { return route == messages })
	for _, route := range append(all, "POST /kilogo/messages", "POST /", "GET /nowhere") {
		s.Send(with(s.Request(route, `{"ticket": "x"}`), "Authorization", "")).Is(401, "UnauthorizedError")
	}
	for _, account := range [][2]string{{"kilo", ""}, {"kilo", rig.Password + "x"}, {"other", rig.Password}} {
		request := s.Request("GET /global/health", "")
		request.SetBasicAuth(account[0], account[1])
		s.Send(request).Is(401)
	}
	s.Send(with(s.Request("GET /session", ""), "Authorization", "Bearer ")).Is(401)
	s.Call("GET /global/health", "").OK(`"healthy":true`)
}

func TestForeignSitesAreRefused(t *testing.T) {
	t.Parallel()
	s := rig.New(t).Serve("--cors", "https://App.example.org/", "--name", "proxy.example.org")
	health := func(header ...string) rig.Reply { return s.Send(with(s.Request("GET /global/health", ""), header...)) }
	for _, host := range []string{"pages.example.org", "localhost.example.org:4096", "127.0.0.1.example.org"} {
		health("Host", host, "Origin", "http://"+host).Is(403, "--name")
	}
	for _, origin := range []string{"https://pages.example.org", "http://127.0.0.1:1", "null", "http://app.example.org"} {
		health("Origin", origin).Is(403, "--cors")
	}
	health("Origin", s.URL).OK()
	health("Host", "LOCALHOST:9").OK()
	health("Host", "[::1]:9").OK()
	health("Host", "proxy.example.org").OK()
	preflight := s.Send(with(s.Request("OPTIONS /session", ""), "Authorization", "", "Origin", "https://app.example.org")).Is(204)
	if got := preflight.Header.Get("Access-Control-Allow-Origin"); got != "https://app.example.org" {
		t.Errorf("the preflight allows %q", got)
	}
	if challenge := health("Authorization", "", "Sec-Fetch-Site", "none").Is(401).Header.Get("WWW-Authenticate"); challenge != "" {
		t.Errorf("a browser is asked for a password that it would keep: %s", challenge)
	}
}

func TestTicketWorksOnceAndGivesNoCookie(t *testing.T) {
	_, s, _ := start(t, "", "")
	ticket := s.Call("POST /kilogo/browser/ticket", "").OK().Body
	var issued struct{ Ticket, Token string }
	_ = json.Unmarshal([]byte(ticket), &issued) // the requests below would fail
	redeem := func(origin string) rig.Reply {
		return s.Send(with(s.Request("POST /kilogo/browser/token", ticket), "Authorization", "", "Origin", origin))
	}
	s.Send(with(s.Request("GET /session", ""), "Authorization", "Bearer "+issued.Ticket)).Is(401)
	redeem("http://127.0.0.1:1").Is(403)
	reply := redeem(s.URL)
	if reply.Into(&issued); reply.Header.Get("Set-Cookie") != "" {
		t.Error("a cookie would go to every port of the machine")
	}
	redeem(s.URL).Is(401, "used already")
	s.Send(with(s.Request("GET /session", ""), "Authorization", "Bearer "+issued.Token)).OK()
	s.Send(with(s.Request("GET /session", ""), "Authorization", "Bearer "+issued.Token, "Origin", "http://127.0.0.1:1")).Is(403)
}

func TestNewLinkForARunningServer(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	cmd := r.ServeCommand()
	s := r.Listen(cmd, cmd.Start)
	_, rest, _ := strings.Cut(r.Run("web", "--no-open", "--attach", s.URL+"/").OK(s.URL+"/#ticket=").Stdout, "#ticket=")
	s.Send(with(s.Request("POST /kilogo/browser/token", `{"ticket": "`+strings.Fields(rest)[0]+`"}`), "Authorization", "")).OK("token")
}

func TestSocketAndGeneratedPasswordAreTheOwners(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("say Through the socket.")
	short, err := os.MkdirTemp("", "s") // a test's own folder is too long for a socket's path
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(short)
	socket := filepath.Join(short, "socket")
	cmd := r.ServeCommand("--socket", socket)
	s := r.Listen(cmd, cmd.Start)
	stored, _ := filepath.Glob(filepath.Join(r.Home, ".local/share/kilogo/servers/*"))
	files := append([]string{socket}, stored...)
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || len(stored) != 1 {
			t.Fatalf("%s of %q: %v, %v", file, files, info, err)
		}
	}
	s.Send(with(s.Request("GET /session", ""), "Authorization", "")).Is(401)
	r.Run("serve", "--socket", socket).Fails("choose another --socket")
	r.Run("run", "--attach", s.URL, "hello").OK("Through the socket.")
	s.Stop()
	for _, file := range files {
		if _, err := os.Stat(file); err == nil {
			t.Errorf("%s outlasts the server", file)
		}
	}
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	r, s, session := start(t, "", "")
	for _, each := range []struct {
		route, body string
		status      int
		text        string
	}{
		{"POST /session", `{"title": `, 400, "not JSON"},
		{"POST /session", `{"title": 7}`, 400, "body.title cannot be a JSON number"},
		{"POST /session", `{"permission": [{"permission": "bash", "pattern": "*", "action": "never"}]}`, 400, "allow,ask,deny"},
		{"POST " + session + "/message", `{}`, 400, "body.parts is missing"},
		{"POST " + session + "/message", say(" "), 400, "there is no message"},
		{"POST " + session + "/message", `{"parts": [{"type": "file", "url": "https://example.org/a"}]}`, 400, "data: URL"},
		{"POST " + session + "/message", `{"parts": [], "format": {"type": "json_schema"}}`, 400, "format.type"},
		{"POST " + session + "/message", `{"parts": [{"type": "text", "text": "a"}], "messageID": "../x"}`, 400, "messageID"},
		{"POST " + session + "/message", `{"parts": [{"type": "text", "text": "a"}], "model": {"providerID": "no", "modelID": "x"}}`, 400, "no"},
		{"POST " + session + "/command", `{"command": "nothing"}`, 400, "there is no command"},
		{"POST /session/ses_none/message", say("a"), 404, "NotFoundError"},
		{"GET /session?limit=many", "", 400, "limit"},
		{"GET /session?directory=/nowhere", "", 404, "no folder /nowhere"},
		{"GET /find?pattern=(", "", 400, "BadRequest"},
		{"GET /file/content", "", 400, "needs path"},
		{"POST /permission/per_none/reply", `{"reply": "once"}`, 404, "nothing waits"},
		{"PUT /kilogo/settings", `{"keys": []}`, 400, "keys"},
		{"GET /pty", "", 404, "no route GET /pty"},
	} {
		s.Call(each.route, each.body).Is(each.status, each.text)
	}
	s.Call("GET "+session+"/message", "").OK("[]")
	s.Send(with(s.Request("POST /session", strings.Repeat(" ", 49<<20)), "Expect", "100-continue")).Is(413, "over the limit")
	r.Run("serve", "--cors", "*").Fails("is no origin")
	r.Run("serve", "--port", s.URL[strings.LastIndex(s.URL, ":")+1:]).Fails("choose another --port")
}

func TestNoReplyHoldsASecret(t *testing.T) {
	const header, stored = "hdr-dummy-93b1c6e0", "sk-stored-5d2f8b61"
	r, s, session := start(t, "call bash {\"command\": \"cat notes.txt\"}\nsay The key is "+rig.APIKey,
		`{"mcp": {"lab": {"type": "remote", "enabled": false, "url": "https://mcp.example.org/", "headers": {"X-Lab": "`+header+`"}}}}`)
	secrets := []string{rig.APIKey, rig.Password, header, stored}
	r.Git("init")
	r.Write("notes.txt", fmt.Sprintln("keys", rig.APIKey, rig.Password, stored))
	r.Write("blob.bin", "\x00"+rig.APIKey)
	s.Call("PUT /auth/fake", `{"type": "api", "key": "`+stored+`"}`).OK()
	events := s.Follow("/event")
	s.Call("POST "+session+"/message", say("my key is "+stored)).OK("The key is").Lacks(secrets...)
	for _, event := range events.Await("session.idle") {
		if text := string(event.Properties); strings.Contains(text, "dummy-7f3a9c1e5b") || strings.Contains(text, stored) {
			t.Errorf("the event %s holds a secret: %s", event.Type, text)
		}
	}
	for _, route := range routes(s, filepath.Base(session)) {
		if strings.HasPrefix(route, "GET ") && !strings.HasSuffix(route, "/event") {
			s.Call(route+"?path=notes.txt&pattern=keys&query=notes", "").Lacks(secrets...)
		}
	}
	var blob struct{ Content []byte }
	if s.Call("GET /file/content?path=blob.bin", "").Into(&blob); string(blob.Content) != "\x00[masked secret]" {
		t.Errorf("the binary file reads %q", blob.Content)
	}
}

func TestFileRoutesShowOnlyWhatAnAgentCouldRead(t *testing.T) {
	r, s, session := start(t, "", `{"permission": {"read": {"ruled.txt": "deny"}}}`)
	r.Git("init")
	r.Write("src/open.txt", "needle one\n")
	r.Write("gone.txt", "old\n")
	r.Git("add", ".")
	r.Git("commit", "-m", "start")
	r.Write("src/open.txt", "needle two\n")
	r.Write(".kilocodeignore", "listed.txt\n")
	outside := filepath.Join(r.Home, "outside.txt")
	for _, name := range []string{".env", "listed.txt", "ruled.txt", outside} {
		r.Write(name, "needle private\n")
	}
	for _, err := range []error{os.Symlink(outside, r.Path("link")), os.Symlink(".env", r.Path("alias")), os.Remove(r.Path("gone.txt"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{".env", "alias", "listed.txt", "ruled.txt", "link", outside, "../home/outside.txt"} {
		if reply := s.Call("GET /file/content?path="+name, "").Lacks("private"); reply.Status != 403 && reply.Status != 404 {
			t.Errorf("%s gives %d", name, reply.Status)
		}
	}
	s.Call("GET /file?path=..", "").Is(403)
	s.Call("POST "+session+"/message", `{"parts": [{"type": "file", "url": "file://`+outside+`"}]}`).Is(403)
	s.Call("GET /file/content?path=src/open.txt", "").OK(`"content":"needle two\n"`)
	s.Call("GET /find?pattern=needle", "").OK(`"src/open.txt"`).Lacks("private")
	s.Call("GET /find/file?query=sopn", "").OK(`["src/open.txt"]`)
	s.Call("GET /find/file?query=&type=directory", "").OK(`["src/"]`)
	s.Call("GET /vcs/diff?mode=git", "").OK(`-needle one\n+needle two`).Lacks("private")
	s.Call("GET /file/status", "").OK(`{"path":"gone.txt","added":0,"removed":1,"status":"deleted"}`)
	s.Call("GET /vcs", "").OK(`"main"`)
	s.Call("GET /kilogo/job/none/diff", "").Is(404, "no worktree")
}
