package llmtest

import (
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"kilogo/internal/llm"
)

func post(t *testing.T, s *Server, path, body string) (status int, answer string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+path, strings.NewReader(body))
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	raw, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(raw)
}

const (
	chatPath = "/chat/completions"
	user     = `{"role":"user","content":"hi"}`
	call     = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"read","arguments":"{}"}}]}`
	result   = `{"role":"tool","tool_call_id":"a","content":"output"}`
)

func chatBody(messages ...string) string {
	return `{"model":"m","stream":true,"messages":[` + strings.Join(messages, ",") + `]}`
}

func TestMalformedConversationsAreRefusedAndReported(t *testing.T) {
	claude := func(fields, assistant string) string {
		return `{"model":"claude","stream":true,"max_tokens":9000,` + fields + `"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]},` +
			`{"role":"assistant","content":[` + assistant + `{"type":"tool_use","id":"b","name":"read","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"b"}]}]}`
	}
	for _, test := range []struct{ path, body, says string }{
		{chatPath, strings.ReplaceAll(chatBody(user, call, user), `"a"`, `"b"`), "not followed by its result"},
		{chatPath, chatBody(user, result), "answers no call"},
		{chatPath, chatBody(user, call), "must not end"},
		{chatPath, chatBody(user, call, result), "passed back unchanged"},
		{chatPath, strings.ReplaceAll(chatBody(user, call, result, call, result), `"a"`, `"b"`), "repeated"},
		{chatPath, chatBody(user, strings.Replace(call, `"{}"`, `"{"`, 1), result), "not a JSON object"},
		{chatPath, chatBody(user, `{"role":"assistant","content":""}`, user), "needs text"},
		{chatPath, chatBody(`{"role":"user","content":"hi","odd":1}`), "unknown field"},
		{chatPath, `{"model":"kimi","stream":true,"tools":[{"function":{"parameters":{"type":"object","properties":{"a":{}}}}}]}`, "moonshot flavored"},
		{"/responses", `{"model":"m","stream":true,"store":false,"tools":[{"parameters":{"pattern":"^\\p{L}"}}]}`, "Unicode class"},
		{"/messages", claude("", `{"type":"thinking","thinking":"Hm.","signature":"forged"},`), "invalid signature"},
		{"/messages", claude("", `{"type":"text","text":" "},`), "blank"},
		{"/messages", claude(`"thinking":{"type":"enabled","budget_tokens":2000},`, ""), "must start with a thinking block"},
		{"/responses", `{"model":"m","stream":true,"store":false,"input":[{"type":"reasoning","summary":[]}]}`, "incomplete"},
		{"/models/gemini-3:streamGenerateContent?alt=sse", `{"contents":[{"role":"model","parts":[{"functionCall":{"name":"read"}}]}]}`, "no signature"},
		{"/model/m/converse-stream", `{"messages":[{"role":"user","content":[{"text":"a"}]},{"role":"user","content":[{"text":"b"}]}]}`, "alternate"},
	} {
		s, err := Start(Options{Next: func(*Request) Step { return Step{Think: "Hm.", Calls: []Call{{ID: "a", Name: "read"}}} }})
		if err != nil {
			t.Fatal(err)
		}
		post(t, s, chatPath, chatBody(user))
		status, answer := post(t, s, test.path, test.body)
		if err := s.Close(); status != http.StatusBadRequest || !strings.Contains(answer, test.says) || err == nil {
			t.Errorf("want %q, got %d %s; Close: %v", test.says, status, answer, err)
		}
	}
}

func TestScriptProblemsAreReported(t *testing.T) {
	for script, says := range map[string]string{
		"say a\nsay b\nsay c":               "never played",
		"say a":                             "script has ended",
		"say a\nexpect hi\nsay b":           `expected "hi"`,
		"say a\nexpect read\nsay b":         `expected "read"`,
		"say a\nreject output\nsay b":       `did not expect "output"`,
		"say a\nreject-anywhere hi\nsay b":  `did not expect "hi"`,
		"say a\nexpect-anywhere bye\nsay b": `expected "bye"`,
	} {
		steps, _ := Parse(script)
		s, err := Start(Options{Steps: steps})
		if err != nil {
			t.Fatal(err)
		}
		post(t, s, chatPath, chatBody(user))
		post(t, s, chatPath, chatBody(user, call, result))
		if err := s.Close(); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %s", script, err, says)
		}
	}
}

func TestParse(t *testing.T) {
	got, err := Parse("# note\r\n\r\nexpect \"a\\nb\"\r\nthink so\nusage 1 2\ndelay 1s\nsay one\nand say two\nand call read {\"a\": 1}\nand cut\nstatus 429 retry-after=2 slow down\nsay")
	want := []Step{
		{Expect: []string{"a\nb"}, Think: "so", Usage: &llm.Usage{Input: 1, Output: 2}, Delay: time.Second, Say: "one\ntwo", Calls: []Call{{Name: "read", Args: `{"a": 1}`}}, Cut: true},
		{Status: 429, RetryAfter: "2", Body: "slow down"}, {},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, script := range []string{"sya hi\nsay a", "and say a", "say a\nexpect b", "status many", "usage x\nsay a"} {
		if _, err := Parse(script); err == nil {
			t.Errorf("%q was accepted", script)
		}
	}
}

func TestHoldAndPrefix(t *testing.T) {
	s := New(t, "hold gate\nsay a\nsay b\nexpect changed\nsay c", Options{Lean: true})
	answered := make(chan struct{})
	go func() {
		post(t, s, chatPath, chatBody(user))
		close(answered)
	}()
	if err := s.Await(t.Context(), 1); err != nil || !s.Requests()[0].Answered.IsZero() {
		t.Errorf("the request was not held: %v", err)
	}
	s.Release("gate")
	<-answered
	post(t, s, chatPath, chatBody(user, call, result))
	changed := strings.Replace(user, "hi", "changed", 1)
	post(t, s, chatPath, chatBody(changed, call, result))
	want := Prefix{Breaks: 1, Repeated: len(user), Bytes: 2*len(user+call+result) + len(changed)}
	if got := s.Prefix(); got != want || s.Requests()[1].Body != nil {
		t.Errorf("got %+v, want %+v and no old bodies", got, want)
	}
}
