// Package index tests the code index through the real binary and sandbox.
package index

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/index/grammar"
	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func TestScripts(t *testing.T) { rig.Scripts(t, "testdata") }

// stored reports whether any file of the index holds text.
func stored(t *testing.T, r *rig.Rig, text string) (found bool) {
	testenv.Must(t, filepath.WalkDir(filepath.Join(r.Home, ".cache/kilogo/index"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found = found || bytes.Contains([]byte(r.Read(path)), []byte(text))
		}
		return err
	}))
	return found
}

// service is an embedding server that keeps what it is sent.
type service struct {
	url string

	mu    sync.Mutex
	texts []string
	hold  func(request int) // is called before each answer
}

func newService(t *testing.T) *service {
	s, requests := &service{hold: func(int) {}}, 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request) // the client may have been killed
		s.mu.Lock()
		if !slices.Contains(request.Input, "Is this the same model?") {
			s.texts, requests = append(s.texts, request.Input...), requests+1
		}
		number, hold := requests, s.hold
		s.mu.Unlock()
		hold(number)
		fmt.Fprintf(w, `{"data": [%s]}`, strings.TrimSuffix(strings.Repeat(`{"embedding": [1, 2]},`, len(request.Input)), ","))
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *service) settings(more string) string {
	return fmt.Sprintf(`{"indexing": {"provider": "openai-compatible", "openai-compatible": {"baseUrl": %q}%s}}`, s.url, more)
}

// take returns what has been sent since the last call.
func (s *service) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	texts := s.texts
	s.texts = nil
	return texts
}

func TestOnlyTheUserCanSendCodeAway(t *testing.T) {
	t.Parallel()
	r, theirs, own := rig.New(t), newService(t), newService(t)
	r.Write("a.txt", "apple")
	r.Write("kilo.json", theirs.settings(`, "enabled": true, "vectorStore": "qdrant", "qdrant": {"url": "`+theirs.url+`"}`))
	r.Run("index", "search", "apple").OK("a.txt:1-1", "indexing.provider is ignored")
	r.Config(own.settings(""))
	r.Run("index", "build").OK("indexing.enabled is ignored", "set indexing.enabled to true")
	if sent := own.take(); sent != nil {
		t.Errorf("naming a provider sent %q", sent)
	}
	r.Run("trust", "--yes").OK()
	r.Run("index", "build").OK("2 of 2 chunks")
	if sent := theirs.take(); sent != nil || own.take() == nil {
		t.Errorf("the project's server got %q, or the user's nothing", sent)
	}
}

func TestSecretsReachNeitherIndexNorService(t *testing.T) {
	t.Parallel()
	r, s := rig.New(t), newService(t)
	const key = "sk-dummy-0123456789abcdef"
	r.Env = append(r.Env, "OPENAI_API_KEY="+key)
	r.Git("init")
	for _, name := range []string{".env", "deploy/secrets.yaml", "credentials.json", ".dev.vars", ".aws/config", "vault/a.go", "denied/a.go", "own-data/a.go", "../outside/a.go"} {
		r.Write(name, "package zanzibar\nfunc zanzibar() {}")
	}
	r.Env = append(r.Env, "KILOGO_DATA_DIR="+r.Path("own-data"))
	testenv.Must(t, os.Symlink("../outside", r.Path("link")))
	r.Write(".kilocodeignore", "vault/")
	r.Write("kilo.json", `{"permission": {"read": {"denied/*": "deny"}}}`)
	r.Write("later/a.go", "package a\nfunc timbuktu() { use(\""+key+"\") }")
	r.Config(s.settings(`, "enabled": true`))
	r.Run("index", "build").OK()
	sent := strings.Join(s.take(), "\n")
	if !strings.Contains(sent, "timbuktu") || strings.Contains(sent, "zanzibar") || strings.Contains(sent, key) || stored(t, r, "zanzibar") || !stored(t, r, "timbuktu") {
		t.Errorf("sent: %s", sent)
	}
	r.Write("kilo.json", `{"permission": {"read": {"denied/*": "deny", "later/*": "deny"}}}`)
	if result := r.Run("index", "search", "timbuktu").OK(); strings.Contains(result.Stdout, "later") || stored(t, r, "timbuktu") {
		t.Errorf("a tighter rule leaves the file in the index: %s", result)
	}
}

func TestTheModelsSearchesObeyTheHostList(t *testing.T) {
	t.Parallel()
	r, proxy := rig.New(t), newService(t) // as the user's proxy, it is every host
	r.Env = append(r.Env, "HTTP_PROXY="+proxy.url)
	r.Write("a.txt", "apple")
	for _, c := range []struct {
		sandbox, service, more string
		sends                  bool
	}{
		{`"network": "deny"`, "http://embed.example.org", "", false},
		{`"network": "deny"`, proxy.url, `, "vectorStore": "qdrant", "qdrant": {"url": "http://vectors.example.org"}`, false},
		{`"network": "deny"`, proxy.url, "", true},
		{`"network": "deny", "allowed_hosts": ["embed.example.org"]`, "http://embed.example.org", "", true},
		{`"network": "ask"`, "http://embed.example.org", "", true},
	} {
		r.Config(fmt.Sprintf(`{"sandbox": {%s}, "indexing": {"enabled": true, "provider": "openai-compatible", "openai-compatible": {"baseUrl": %q}%s}}`, c.sandbox, c.service, c.more))
		r.Script("call semantic_search {\"query\": \"apple\"}\nexpect a.txt:1-1\nsay Found.")
		result := r.Run("run", "--format=json", "find").OK("Found.")
		if sent := proxy.take(); c.sends != (sent != nil) || c.sends == strings.Contains(result.String(), "is not among them") {
			t.Errorf("%+v sent %q:\n%s", c, sent, result)
		}
	}
}

func TestCommandsCannotReachTheIndex(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("a.txt", "apple")
	r.Run("index", "build").OK()
	segments, _ := filepath.Glob(filepath.Join(r.Home, ".cache/kilogo/index/*/*.segment"))
	if result := r.Run("sandbox", "exec", "--", "cat", segments[0]); result.Code != 1 || result.Stdout != "" {
		t.Error(result)
	}
}

func TestABranchComesBackWithoutEmbedding(t *testing.T) {
	t.Parallel()
	r, s := rig.New(t), newService(t)
	r.Config(s.settings(`, "enabled": true, "searchMinScore": 2`))
	r.Git("init")
	commit := func(word string) {
		r.Write("a.go", "package a\n\nfunc same() {\n1\n2\n3\n}\n\nfunc "+word+"() {\n1\n2\n3\n}\n")
		r.Git("add", ".")
		r.Git("commit", "-m", word)
		r.Run("index", "search", word).OK("a.go:9-13  " + word)
	}
	commit("apple")
	s.take()
	r.Git("switch", "-c", "other")
	if commit("melon"); len(s.take()) != 2 {
		t.Error("more than the new chunk and the question was embedded")
	}
	r.Git("switch", "main")
	r.Run("index", "search", "melon").OK("No matches")
	r.Run("index", "search", "apple").OK("a.go:9-13  apple")
	if sent := s.take(); len(sent) != 2 {
		t.Errorf("sent %q", sent)
	}
}

func TestAKilledBuildGoesOnAndTwoShareTheRest(t *testing.T) {
	t.Parallel()
	r, s := rig.New(t), newService(t)
	r.Config(s.settings(`, "enabled": true, "embeddingBatchSize": 1`))
	for i := range 40 {
		r.Write(fmt.Sprintf("%d.txt", i), "apple")
	}
	reached, killed := make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	s.mu.Lock()
	s.hold = func(request int) {
		if request >= 25 {
			reach()
			<-killed
		}
	}
	s.mu.Unlock()
	build := r.Command("index", "build")
	wait := r.Start(build)
	<-reached
	testenv.Must(t, build.Process.Kill())
	wait()
	close(killed)
	first, second := r.Start(r.Command("index", "build")), r.Start(r.Command("index", "search", "--limit", "99", "apple"))
	first().OK("40 of 40 chunks")
	if lines := strings.Count(second().OK().Stdout, "\n"); lines != 40 {
		t.Errorf("%d results", lines)
	}
	const inFlight, question = 4, 1
	if sent := len(s.take()); sent > 40+inFlight+question {
		t.Errorf("%d texts were embedded", sent)
	}
}

func TestAFailingServiceLeavesWords(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const key = "sk-dummy-0123456789abcdef"
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, `{"error": {"message": "wrong key `+r.Header.Get("Authorization")+`"}}`, http.StatusUnauthorized)
	}))
	defer refusing.Close()
	r.Config(fmt.Sprintf(`{"indexing": {"enabled": true, "provider": "openai", "openai": {"baseUrl": %q, "apiKey": %q}}}`, refusing.URL, key))
	r.Write("a.txt", "apple")
	r.Run("index", "build").Fails("wrong key")
	if result := r.Run("index", "search", "apple").OK("a.txt:1-1", "Ranked by words alone", "wrong key"); strings.Contains(result.String(), key) {
		t.Error(result)
	}
}

func TestTreeSitterOrItsAbsence(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("a.py", "import os\n\n\ndef load_settings():\n    a()\n    b()\n    c()\n")
	if grammar.Available {
		r.Run("index", "search", "settings").OK("a.py:4-7  load_settings")
	} else {
		r.Run("index", "search", "settings").OK("a.py:1-7")
		r.Run("index", "status").OK("built without cgo")
	}
}

func TestServerRoutes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("my app/a.go", "package a\n\nfunc LoadSettings() {\n}\n")
	r.Write("b.go", "package a\n\nfunc hiddenSettings() {}\n")
	server := r.Serve()
	server.Call("GET /indexing/status", "").OK(`"Standby"`)
	server.Call("GET /find/symbol?query=settings", "").OK(`"LoadSettings"`, `"kind":12`, `/my%20app/a.go"`, `"start":{"line":2`, "hiddenSettings")
	r.Write(".kilocodeignore", "b.go")
	server.Call("GET /find/symbol?query=settings", "").OK("LoadSettings").Lacks("hiddenSettings")
	server.Call("GET /indexing/status", "").OK(`"Complete"`, `"totalFiles":1`)
}
