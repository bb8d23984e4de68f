package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
)

// record returns a stream with reasoning, text and two calls.
func record(t testing.TB, tg target) string {
	t.Helper()
	server := llmtest.New(t, "think Hm.\nsay Looking.\nand call read {\"path\":\"a.go\"}\nand call bash {\"command\":\"ls\"}", llmtest.Options{})
	sent := &canned{}
	sent.talk(t, tg).fails(llm.Transient)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+strings.TrimPrefix(sent.request.URL.RequestURI(), "/v1"), bytes.NewReader(sent.body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = sent.request.Header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	stream, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(stream)
}

// Whatever a server sends, the outcome is an *llm.Error or a reply that every protocol can encode.
func FuzzStream(f *testing.F) {
	for i, tg := range protocols {
		f.Add(uint8(i), record(f, tg))
	}
	f.Add(uint8(4), `{"contentBlockIndex":1,"delta":{"toolUse":{"input":"{"}}}`)
	f.Fuzz(func(t *testing.T, which uint8, stream string) {
		tg := protocols[int(which)%len(protocols)]
		if tg.name == "bedrock" && strings.HasPrefix(stream, "{") { // mutations cannot get past the checksum
			stream = llmtest.AWSFrame("event", "contentBlockDelta", stream) + llmtest.AWSFrame("event", "messageStop", "{}")
		}
		c := (&canned{answer: stream}).talk(t, tg)
		if _, err := c.try(); err != nil {
			if !errors.As(err, new(*llm.Error)) {
				t.Fatalf("%#v is not an *llm.Error", err)
			}
			return
		}
		ids := map[string]bool{"": true}
		for _, call := range calls(c.step(done)) {
			if ids[call.CallID] || call.Args[0] != '{' || !json.Valid(call.Args) {
				t.Fatalf("bad call %+v", call)
			}
			ids[call.CallID] = true
		}
		c.say("Go on.")
		for _, next := range protocols {
			server := &canned{}
			after := server.talk(t, next)
			after.req = c.req
			if after.fails(llm.Transient); !json.Valid(server.body) {
				t.Fatalf("%s sent invalid JSON: %s", next.name, server.body)
			}
		}
	})
}
