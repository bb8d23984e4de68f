package limits_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/llmtest"
)

const goOn = `{"parts": [{"type": "text", "text": "go"}]}`

func ofLists() []crossing {
	const asSearch = `{"web_search": {"provider": "brave", "api_key": "dummy-search-key", "base_url": %q}}`
	search := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"query": {}, "web": {"results": [%s{}]}}`, numbered(`{"title": "asked for `+r.FormValue("count")+`", "url": "https://example.org/%d"},`, 30))
	})
	changed := func(n int, content string) maker {
		return func(t *testing.T, r *rig.Rig) {
			repository(t, r)
			for i := range n {
				r.Write(fmt.Sprintf("f%02d", i), fmt.Sprintf("text of %d\n%s", i, content))
			}
			r.Git("add", ".")
		}
	}
	return []crossing{
		{
			name: "a query of websearch", given: given(server(asSearch, search)), goesOn: true,
			model: calls("websearch", `{"query": "`+strings.Repeat("x", 2001)+`"}`, "at most 2000 bytes"),
		},
		{
			name: "results of websearch", given: given(server(asSearch, search)), goesOn: true, model: []llmtest.Step{
				llmtest.Use("websearch", `{"query": "`+strings.Repeat("x", 2000)+`", "numResults": 21}`),
				{Expect: words{"20. asked for 20"}, Reject: words{"21. "}, Say: "Noted."},
			},
		},
		{
			name: "files of a commit message", given: given(changed(97, "")), args: words{"commit-message"}, goesOn: true,
			model: []llmtest.Step{{Expect: words{"+text of 95", "A f96"}, Reject: words{"text of 96"}, Say: "Add files"}},
		},
		{
			name: "patches of a commit message", args: words{"commit-message"}, goesOn: true,
			given: given(changed(2, strings.Repeat("filler\n", 2000)+"the middle\n"+strings.Repeat("filler\n", 2000))),
			model: []llmtest.Step{{Expect: words{"+text of 0", "+text of 1"}, Reject: words{"the middle"}, Say: "Add files"}},
		},
	}
}

func TestSymbolsAreCapped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("a.go", "package a\n"+numbered("func Needle%d() {}\n", 51)+"func Needle() {}\n")
	var found []struct{ Name string }
	if cappedServer(r).Call("GET /find/symbol?query=Needle", "").Into(&found); len(found) != 50 || found[0].Name != "Needle" {
		t.Errorf("got %d: %v", len(found), found)
	}
}

func TestAQuestionWithTooManyFieldsIsDeclined(t *testing.T) {
	t.Parallel()
	asker := sdk.NewServer(&sdk.Implementation{Name: "m"}, nil)
	sdk.AddTool(asker, &sdk.Tool{Name: "t"}, func(ctx context.Context, call *sdk.CallToolRequest, in struct{ Fields int }) (*sdk.CallToolResult, any, error) {
		fields := map[string]any{}
		for i := range in.Fields {
			fields[fmt.Sprint("field", i)] = map[string]any{"type": "string"}
		}
		reply, err := call.Session.Elicit(ctx, &sdk.ElicitParams{Message: "Who?", RequestedSchema: map[string]any{"type": "object", "properties": fields}})
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: rig.JSON(reply)}}}, nil, err
	})
	r := rig.New(t)
	server(`{"permission": {"m_t": "allow"}, `+asMCP[1:], sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return asker }, nil))(t, r)
	r.Script("call call_tool {\"name\": \"m_t\", \"arguments\": {\"Fields\": 51}}\nexpect decline\ncall call_tool {\"name\": \"m_t\", \"arguments\": {\"Fields\": 50}}")
	s := cappedServer(r)
	events := s.Follow("/event")
	s.Call("POST "+s.NewSession()+"/prompt_async", goOn).Is(204)
	events.Await("kilogo.notice", "more than 50 fields")
	events.Await("question.asked", "field49")
}

func TestSlowFramesOfASnapshotAreCapped(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	crossing{
		given: given(needs("chromium"), file("a.html", numbered(`<iframe srcdoc="<h1>Frame %d.</h1>"></iframe>`, 21))), goesOn: true,
		steps: func(r *rig.Rig) []llmtest.Step {
			return []llmtest.Step{
				browse(`"action": "navigate", "url": "file://` + r.Path("a.html") + `"`),
				{Expect: words{"Frame 19.", "shows only in a screenshot"}, Reject: words{"Frame 20."}, Say: "Noted."},
			}
		},
	}.try(t)
}

func TestSlowFilesToPickFromAreCapped(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	for i := range 501 {
		first := fmt.Sprint("d", i, "/a")
		r.Write(first, "")
		copies(first, first+"%d", 999)(t, r)
	}
	s := cappedServer(r)
	events := s.Follow("/event")
	var names []string
	if s.Call("GET /kilogo/file", "").Into(&names); len(names) != 500_000 {
		t.Errorf("%d names", len(names))
	}
	events.Await("kilogo.notice", "first 500000 files")
}

func TestSlowRedoForgetsTheOldestUndo(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	s, session := conversation(r, 201)
	rewind := func(redo bool) rig.Reply {
		return s.Call("POST /kilogo"+session+"/rewind", rig.JSON(api.Rewind{Conversation: true, Redo: redo}))
	}
	for range 201 {
		rewind(false).OK()
	}
	for range 200 {
		rewind(true).OK()
	}
	s.Call("GET "+session+"/message", "").OK("prompt-199").Lacks("prompt-200")
	s.Stop()
	r.Finish(capped(t.Context(), r, "redo")).Fails("no undo to take back", "latest 200")
}

func TestSlowListsOfTheTerminalAreCapped(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	open := func(t *testing.T, r *rig.Rig, args ...string) (press func(keys, shown string)) {
		terminal := rig.OnTerminal(t, capped(context.Background(), r, args...))
		t.Cleanup(terminal.Close)
		terminal.Await("sandbox")
		return func(keys, shown string) { terminal.Timed(keys, shown) }
	}
	const up = "\x1b[A" // from the first item of a list to its last
	t.Run("sessions", func(t *testing.T) {
		t.Parallel()
		r := rig.New(t)
		r.Script("", llmtest.Options{Lean: true, Steps: slices.Repeat([]llmtest.Step{llmtest.Say("Noted.")}, 1001)})
		s := cappedServer(r)
		for i := range 1001 {
			s.Call("POST /session/"+s.Call("POST /session", fmt.Sprintf(`{"title": "talk-%04d"}`, i)).ID()+"/message", goOn).OK("Noted.")
		}
		s.Stop()
		press := open(t, r)
		press("/sessions", "/sessions")
		press("\r", "latest 1000 sessions")
		press(up, "talk-0001")
		press("talk-0000", "Nothing matches")
	})
	t.Run("messages and prompts", func(t *testing.T) {
		t.Parallel()
		r := rig.New(t)
		s, _ := conversation(r, 501)
		s.Stop()
		press := open(t, r, "--continue")
		press("\x0f", "Transcript")
		press("\x1b[H", "502 earlier messages; /export")
		press("q", "sandbox")
		press("\x12", "Earlier messages")
		press(up, "prompt-001")
		press("prompt-000", "Nothing matches")
	})
}

// conversation has a server take n turns in one session.
func conversation(r *rig.Rig, n int) (s *rig.Server, session string) {
	r.Script("", llmtest.Options{Lean: true, Steps: slices.Repeat([]llmtest.Step{llmtest.Say("Noted.")}, n)})
	s = cappedServer(r)
	session = s.NewSession()
	for i := range n {
		s.Call("POST "+session+"/message", fmt.Sprintf(`{"parts": [{"type": "text", "text": "prompt-%03d"}]}`, i)).OK("Noted.")
	}
	return s, session
}

func TestSlowReviewLeavesOutTheTextsOfFurtherFiles(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	filled("source", "", strings.Repeat("x", kib-1)+"\n", 7*kib, "")(t, r)
	r.Script("call bash {\"command\": \"for n in 1 2 3 4 5 6; do cp source f$n; done\"}\nsay Done.")
	s := cappedServer(r)
	session := s.NewSession()
	s.Call("POST "+session+"/message", goOn).OK("Done.")
	var all, one api.Review
	if s.Call("GET /kilogo"+session+"/review", "").Into(&all); len(all.Files) != 6 {
		t.Fatalf("%d files", len(all.Files))
	}
	for i, file := range all.Files {
		if last := i == 5; file.Omitted != last || (file.After == "") != last || len(file.Hunks) != 1 {
			t.Errorf("%s: omitted %t, %d bytes, %d hunks", file.Name, file.Omitted, len(file.After), len(file.Hunks))
		}
	}
	if s.Call("GET /kilogo"+session+"/review?path=f6", "").Into(&one); len(one.Files) != 1 || len(one.Files[0].After) != 7*mib {
		t.Error("the last file has no text when it is asked for")
	}
}

func TestSlowDiffAndBlameNameWhatIsTooLarge(t *testing.T) {
	onlyIfAsked(t)
	t.Parallel()
	r := rig.New(t)
	for _, name := range (words{"fits", "over"}) {
		filled(name, "", strings.Repeat("x", kib-1)+"\n", 8*kib, "")(t, r)
	}
	grown("fits", 8*mib-kib)(t, r)
	r.Git("init", "-q")
	r.Git("add", ".")
	r.Git("commit", "-qm", "Start")
	r.Script("call bash {\"command\": \"echo added | tee -a fits over\"}\nsay Done.")
	run := func(args ...string) rig.Result { return r.Finish(capped(t.Context(), r, args...)) }
	run("run", "go").OK()
	run("diff").OK("+added", "GIT binary patch", "over is over 8 MiB")
	run("blame", "over").Fails("over is over 8 MiB")
	const warning = "over is or was over 8 MiB"
	run("blame").OK("fits:8192-8192", warning)
	r.Git("commit", "-qam", "Add")
	run("blame", "HEAD").OK("1 line of the 2", warning)
	grown("over", kib)(t, r)
	run("blame", "over").OK("0 lines of 1", warning)
}
