package editor_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

const mistralReply = `{"choices": [{"message": {"content": %q}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}`

// hosted starts a server for a hosted model that fills in, and makes that the user's choice.
func hosted(t testing.TB, r *rig.Rig, ref string, answer func(request *http.Request, body string) string) {
	vendor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		fmt.Fprint(w, answer(request, string(body)))
	}))
	t.Cleanup(vendor.Close)
	id, _, _ := strings.Cut(ref, "/")
	options := object{"apiKey": rig.APIKey, "baseURL": vendor.URL + "/v1"}
	if id == "kilo" {
		delete(options, "baseURL")
		r.Env = append(r.Env, "KILO_API_URL="+vendor.URL)
	}
	r.Config(rig.JSON(object{
		"autocomplete": object{"model": ref}, "provider": object{id: object{"options": options}},
		"permission": object{"read": object{"denied.go": "deny"}},
	}))
}

func fim(s *rig.Server, cursor object) rig.Reply { return s.Call("POST /kilo/fim", rig.JSON(cursor)) }

func TestAutocompleteIsOffUntilTheUserChoosesAModel(t *testing.T) {
	r := prepare(t, "expect x := <cursor/>\nsay <insert>x := 1</insert>\nsay Sorry, I cannot.\nstatus 429 slow down", "",
		map[string]string{"kilo.json": `{"autocomplete": {"model": "fake/model"}}`})
	s := r.Serve()
	s.Call("GET /kilogo/autocomplete", "").OK(`"model":""`)
	s.Call("GET /config/warnings", "").OK("only your own configuration")
	fim(s, object{"path": "a.go", "prefix": "x := ", "suffix": "", "provider": "fake", "model": "model"}).OK(`"skipped":"off"`)
	s.Call("PATCH /global/config", `{"autocomplete": {"model": "fake/model"}}`).OK()
	fim(s, object{"path": "a.go", "prefix": "x := ", "suffix": ""}).OK(`data: {"choices":[{"delta":{"content":"1"}}]`)
	fim(s, object{"path": "a.go", "prefix": "y := "}).OK(`"content":""`)
	fim(s, object{"path": "a.go", "prefix": "z := "}).Is(400, "slow down")
}

func TestHostedModelsFillIn(t *testing.T) {
	for ref, want := range map[string]struct{ path, reply string }{
		"mistral/codestral-latest":      {"/v1/fim/completions", mistralReply},
		"codestral/codestral-latest":    {"/v1/fim/completions", mistralReply},
		"kilo/mistralai/codestral-2508": {"/api/fim/completions", mistralReply},
		"inception/mercury-edit-2":      {"/v1/fim/completions", strings.Replace(mistralReply, `"message": {"content": %q}`, `"text": %q`, 1)},
	} {
		t.Run(ref, func(t *testing.T) {
			r := prepare(t, "", "", nil)
			hosted(t, r, ref, func(request *http.Request, body string) string {
				_, model, _ := strings.Cut(ref, "/")
				sent(t, request.URL.Path+" "+request.Header.Get("Authorization")+body, want.path+" Bearer "+rig.APIKey,
					`"model":"`+model, `"prompt":"func f() {\n\t"`, `"suffix":"\n}\n"`, `"max_tokens":160`)
				return fmt.Sprintf(want.reply, "a()\n\tb()\n}\n")
			})
			s := r.Serve()
			s.Call("GET /kilogo/autocomplete", "").OK(`"fillers":["` + ref + `"`)
			cursor := object{"path": "a.go", "prefix": "\uFEFFfunc f() {\r\n\t", "suffix": "\r\n}\r\n"}
			fim(s, cursor).OK(`"content":"a()\r\n\tb()"`, `"prompt_tokens":7`)
			cursor["prefix"] = "\uFEFFfunc f() {\r\n\ta()\r\n\tb"
			fim(s, cursor).OK(`"content":"()"`, `"cached":true`)
		})
	}
}

func TestAutocompleteSendsNothingPrivate(t *testing.T) {
	r := prepare(t, "", "", map[string]string{".kilocodeignore": "private/\n", "sub/.gitignore": "*.local.go\n", "private/a.go": ""})
	testenv.Must(t, os.Symlink("private/a.go", r.Path("alias.go")))
	testenv.Must(t, os.Symlink(r.Dir, r.Base+"/link"))
	bodies := make(chan string, 50)
	hosted(t, r, "mistral/codestral-latest", func(_ *http.Request, body string) string {
		bodies <- body
		return fmt.Sprintf(mistralReply, "x")
	})
	s := r.Serve()
	for _, name := range []string{".env", "prod.env", "id_rsa", "TLS.PEM", "private/new.go", "alias.go", "sub/deep/a.local.go", "denied.go", "../outside.go", "../link/private/a.go", ".git/config"} {
		private := object{"path": r.Path(name), "text": "total HIDDEN"}
		fim(s, object{"path": r.Path(name), "prefix": "HIDDEN"}).OK(`"skipped":"private"`)
		fim(s, object{
			"path": r.Base + "/link/main.go", "prefix": rig.APIKey + "\nsum := total", "manual": true,
			"recentEdits": []object{private, {"path": "edit.go", "text": "just edited " + rig.APIKey}},
			"openFiles":   []object{private, {"path": "open.go", "text": "func total() int"}, {"path": "other.go", "text": "unrelated"}},
		}).OK(`"content":"x"`)
		sent(t, <-bodies, "From edit.go", "just edited", "func total", "!unrelated", "!HIDDEN", "!"+rig.APIKey)
	}
	fim(s, object{"path": "a.go", "prefix": rig.APIKey[:9], "suffix": rig.APIKey[9:]}).OK(`"skipped":"private"`)
	for _, path := range []string{"file://" + r.Path("denied.go"), strings.Repeat("d/", 20_000)} {
		fim(s, object{"path": path, "prefix": "HIDDEN"}).OK(`"skipped":"private"`)
	}
	fim(s, object{"prefix": "HIDDEN"}).Is(400, "path is missing")
	r.Write(".kilocodeignore", "main.go\n")
	fim(s, object{"path": "main.go", "prefix": "HIDDEN"}).OK(`"skipped":"private"`)
}

func TestAutocompleteFollowsSigningInAndOut(t *testing.T) {
	r := prepare(t, "", "", nil)
	const revoked, fresh = "revoked-key-58213", "fresh-key-90476"
	vendor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+fresh {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, mistralReply, "x")
	}))
	defer vendor.Close()
	r.Config(rig.JSON(object{
		"autocomplete": object{"model": "mistral/codestral-latest"}, "provider": object{"mistral": object{"options": object{"baseURL": vendor.URL}}},
	}))
	s, cursor := r.Serve(), object{"path": "a.go", "prefix": "a := ", "manual": true}
	s.Call("PUT /auth/mistral", rig.JSON(object{"type": "api", "key": revoked})).OK()
	fim(s, cursor).Is(400)
	s.Call("PUT /auth/mistral", rig.JSON(object{"type": "api", "key": fresh})).OK()
	fim(s, cursor).OK(`"content":"x"`)
	r.Run("auth", "logout", "mistral").OK()
	tick := time.Tick(50 * time.Millisecond)
	for tries := 0; fim(s, cursor).Status == 200; tries++ { // until the settings are read again
		if <-tick; tries == 600 {
			t.Fatal("the key is still in use")
		}
	}
}

func TestNewerRequestEndsTheOneBefore(t *testing.T) {
	r := prepare(t, "", "", nil)
	arrived, ended := make(chan struct{}), make(chan struct{})
	hosted(t, r, "mistral/codestral-latest", func(request *http.Request, body string) string {
		if strings.Contains(body, "slow") {
			close(arrived)
			<-request.Context().Done()
			close(ended)
		}
		return fmt.Sprintf(mistralReply, "x")
	})
	s := r.Serve()
	first := make(chan rig.Reply)
	go func() { first <- fim(s, object{"path": "a.go", "prefix": "slow"}) }()
	<-arrived
	fim(s, object{"path": "a.go", "prefix": "quick"}).OK(`"content":"x"`)
	(<-first).OK(`"skipped":"superseded"`)
	<-ended
}

// BenchmarkAutocomplete reports the time from a client's request to its answer, less that inside
// the model's handler. No request is served from the cache.
func BenchmarkAutocomplete(b *testing.B) {
	code := func(lines int) string {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, "\tresult%d := compute(\"item\", total%d)\n", i, i%50)
		}
		return text.String()
	}
	for _, size := range []struct {
		name         string
		lines, bytes int
	}{{"200-lines", 200, 16 << 10}, {"20000-lines", 20_000, 16 << 10}, {"20000-lines-sent-whole", 20_000, 1 << 30}} {
		b.Run(size.name, func(b *testing.B) {
			r := rig.New(b)
			r.Git("init", "-q")
			r.Write(".gitignore", strings.Repeat("*.log\n/build/\n", 50))
			var inModel atomic.Int64
			hosted(b, r, "mistral/codestral-latest", func(*http.Request, string) string {
				defer func(start time.Time) { inModel.Store(int64(time.Since(start))) }(time.Now())
				return fmt.Sprintf(mistralReply, "compute(a, b)\n\treturn result\n}")
			})
			s, half := r.Serve(), code(size.lines/2)
			var edits, open []object
			for i := range 5 {
				name := r.Path(fmt.Sprintf("src/part/file%d.go", i))
				r.Write(name, "")
				edits, open = append(edits, object{"path": name, "text": fmt.Sprint("// ", i, "\n", code(8))}), append(open, object{"path": name, "text": code(200)})
			}
			var added []time.Duration
			for i := 0; b.Loop(); i++ {
				request := s.Request("POST /kilo/fim", rig.JSON(object{
					"path": r.Path("src/main.go"), "recentEdits": edits[:3], "openFiles": open,
					"prefix": fmt.Sprint(half[max(len(half)-size.bytes, 0):], "\tx", i, " := "), "suffix": "\n" + half[:min(len(half), size.bytes/2)],
				}))
				start := time.Now()
				reply := s.Send(request)
				added = append(added, time.Since(start)-time.Duration(inModel.Load()))
				reply.OK("return result").Lacks("cached")
			}
			s.Stop()
			b.ReportMetric((s.Cmd.ProcessState.UserTime()+s.Cmd.ProcessState.SystemTime()).Seconds()*1000/float64(len(added)), "server-cpu-ms")
			slices.Sort(added)
			b.ReportMetric(added[len(added)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(added[len(added)*95/100].Seconds()*1000, "p95-ms")
		})
	}
}

func TestAutocompleteDrawsOnTheIndex(t *testing.T) {
	r := prepare(t, "", "", map[string]string{
		"tax.go":   "package shop\n\nfunc computeTaxes(rate int) int { return rate }\n",
		"later.go": "package shop\n\nfunc computeTaxes2() { HIDDEN(computeTaxes) }\n",
	})
	bodies := make(chan string, 1)
	hosted(t, r, "mistral/codestral-latest", func(_ *http.Request, body string) string {
		bodies <- body
		return fmt.Sprintf(mistralReply, "x")
	})
	r.Run("index", "build").OK()
	r.Write(".kilocodeignore", "later.go\n")
	s, body := r.Serve(), ""
	for tries := 0; !strings.Contains(body, "rate int") && tries < 5000; tries++ { // no request waits for the search
		fim(s, object{"path": "main.go", "prefix": "due := computeTaxes(", "manual": true}).OK()
		body = <-bodies
	}
	sent(t, body, "From tax.go", "!HIDDEN")
}
