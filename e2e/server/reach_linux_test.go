package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestPortIsForwardedOutOfTheSandbox(t *testing.T) {
	testenv.Program(t, "python3")
	r, s, session := start(t, `call background_process {"action": "start", "command": "python3 -m http.server -b 127.0.0.1 8123", "ready": {"port": 8123}}
		say Up.`, "")
	r.Write("index.html", "a page")
	s.Call("POST "+session+"/message", say("serve it")).OK("Up.")
	var address string
	s.Call("POST /kilogo"+session+"/sandbox/forward", `{"port": 8123}`).Into(&address)
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); string(page) != "a page" {
		t.Errorf("%s gives %q", address, page)
	}
	for _, port := range []int{0, -1, 65536 + 8123} {
		s.Call("POST /kilogo"+session+"/sandbox/forward", fmt.Sprintf(`{"port": %d}`, port)).Is(400, "port")
	}
}

func TestNamingAFolderShowsNoStoredCredential(t *testing.T) {
	r, s, _ := start(t, "", "")
	for name, from := range map[string]string{
		".local/share/kilogo/note": ".local/share/kilogo", ".local/share/kilo/mcp-auth.json": ".local/share/kilo", ".ssh/id_ed25519": ".",
	} {
		file := filepath.Join(r.Home, name)
		r.Write(file, `{"needle": {"text": "unlisted"}}`)
		for dir := filepath.Join(r.Home, from); dir != filepath.Dir(r.Base); dir = filepath.Dir(dir) {
			query := url.Values{"directory": {dir}, "path": {file}, "pattern": {"needle"}}.Encode()
			s.Call("GET /file/content?"+query, "").Lacks("unlisted")
			s.Call("GET /find?"+query, "").Lacks("unlisted")
		}
	}
}

func TestSettingsShowNoSecretWhereverItStands(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Script("")
	r.Config(`{"provider": {"lab": {"options": {"apiKey": "dummy\"quote&<1a2b3c", "baseURL": "http://me:dummy-userinfo-77@127.0.0.1:1/v1", "headers": {"X-Lab": "dummy-header-31f"}}}}, "mcp": {
		"a": {"type": "remote", "enabled": false, "url": "https://mcp.example.org/?api_key=dummy-query-4e1f", "oauth": {"clientId": "id", "clientSecret": "dummy-client-9d2"}},
		"b": {"type": "local", "enabled": false, "command": ["lab", "--token", "dummy-argument-5c", "--api-key=dummy-joined-6d1", "postgres://me:dummy-database-8a@db.example.org/x"], "environment": {"LAB": "dummy-variable-2b"}}}}`)
	r.Write("notes.txt", `dummy"quote&<1a2b3c`)
	s := r.Serve()
	for _, path := range []string{"/config", "/global/config", "/kilogo/settings", "/mcp", "/kilogo/provider", "/find?pattern=quote"} {
		s.Call("GET "+path, "").OK().Lacks("dummy")
	}
}
