package conformance

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
	"kilogo/internal/provider/retry"
)

func TestHTTPErrors(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		c := start(t, tg, `
			status 429 retry-after=2 Slow down.
			status 529
			status 401 The key `+key+` is wrong.
			status 400 No such parameter.
			status 502 <html><title>Bad &amp; gateway</title></html>
			status 200 <!doctype html><title>Sign in</title>`, llmtest.Options{})
		limited := c.fails(llm.Transient)
		equal(t, limited.RetryAfter, 2*time.Second)
		equal(t, limited.Message, tg.name+"/"+tg.model+": Slow down (HTTP 429)")
		equal(t, c.fails(llm.Transient).Status, 529)
		holds(t, c.fails(llm.Auth).Message, "is wrong", "!"+key, "auth login")
		holds(t, c.fails(llm.Rejected).Message, "No such parameter")
		holds(t, c.fails(llm.Transient).Message, "Bad & gateway", "!<html>")
		holds(t, c.fails(llm.Rejected).Message, "web page", "baseURL")
	})
}

func TestTooLongIsAnOverflow(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		c := start(t, tg, "say It fits.", llmtest.Options{Window: 2000})
		c.say(strings.Repeat("word ", 2000))
		window := c.fails(llm.Overflow).Window
		c.req.Messages = c.req.Messages[:1]
		c.step(done)
		if tg.name != "responses" && tg.name != "bedrock" && tg.name != "ollama" { // they name no figure
			equal(t, window, 2000)
			holds(t, string(c.last().Body), `okens":500`, "!32000")
		}
	})
}

func TestCutStreamIsRetriedWithNothingDoubled(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		c := start(t, tg, `
			say Removing.
			and call bash {"command": "rm -rf build/tmp"}
			and cut
			cut
			say Whole.`, llmtest.Options{})
		c.fails(llm.Transient)
		c.model = retry.New(c.model, retry.Policy{Backoff: time.Microsecond})
		equal(t, digest(c.step(done)), "text:Whole. | stop")
		equal(t, c.shown[llm.Text], "Whole.")
	})
}

func TestAKeptConnectionThatWasClosedIsNoFailure(t *testing.T) {
	stream := record(t, chatTarget)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if n := requests.Add(1); n != 1 && n != 3 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, stream)
	}))
	defer server.Close()
	c := newTalk(t, chatTarget.build(chatTarget.endpoint(server.URL)))
	c.step(done)
	c.step(done)
	c.fails(llm.Transient) // a new connection's failure is a real one
	equal(t, requests.Load(), 5)
}

// However early a stream ends, even cleanly, the result is a failure or the whole reply.
func TestNoPrefixOfAStreamPassesForAShorterReply(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		stream := record(t, tg)
		server := &canned{answer: stream, discard: true}
		c := server.talk(t, tg)
		whole, err := c.try()
		if err != nil {
			t.Fatal(err)
		}
		for n := 0; n < len(stream); n += 7 {
			server.answer = stream[:n]
			reply, err := c.try()
			if failure, _ := errors.AsType[*llm.Error](err); err == nil {
				equal(t, digest(reply), digest(whole))
			} else if failure.Failure != llm.Transient {
				t.Fatalf("cut at %d: %v is not transient", n, err)
			}
		}
	})
}

func TestSilenceIsTransient(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		c := start(t, tg, "stall", llmtest.Options{})
		e := tg.endpoint(c.server.URL)
		e.StallTimeout = 20 * time.Millisecond
		c.model = tg.build(e)
		holds(t, c.fails(llm.Transient).Message, "silent", "chunkTimeout")
	})
}

func TestCancellationIsTheContextsError(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		c := start(t, tg, "stall", llmtest.Options{})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := c.model.Stream(ctx, c.req, func(llm.Event) { cancel() })
		equal(t, err, context.Canceled)
	})
}

func TestErrorInsideAStream(t *testing.T) {
	for _, test := range []struct {
		target       target
		stream, says string
		want         llm.Failure
	}{
		{chatTarget, sse(`{"choices":[{"delta":{"content":"a"}}]}`, `{"error":{"code":502,"message":"Upstream died"},"choices":[{"finish_reason":"error"}]}`), "Upstream died", llm.Transient},
		{chatTarget, sse(`{"choices":[{"delta":{},"finish_reason":"error"}]}`, "[DONE]"), "gave up", llm.Transient},
		{chatTarget, "error: {\"code\":400,\"message\":\"the request exceeds the available context size\"}\n\ndata: [DONE]\n\n", "context size", llm.Overflow},
		{chatTarget, `{"object":"error","message":"Bad template","code":400}`, "Bad template", llm.Rejected},
		{chatTarget, sse("[DONE]"), "ended before", llm.Transient},
		{chatTarget, sse(`{"choices":[{"delta":`, "[DONE]"), "malformed", llm.Transient},
		{anthropicTarget, sse(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), "Overloaded", llm.Transient},
		{responsesTarget, sse(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"Too much"}}}`), "Too much", llm.Overflow},
		{responsesTarget, sse(`{"type":"error","code":"insufficient_quota","message":"No money"}`), "No money", llm.Rejected},
		{responsesTarget, sse(`{"type":"response.failed","response":{"error":{"code":"subscription_sharing_usage_limit_exceeded"}}}`), "quota", llm.Rejected},
		{responsesTarget, sse(`{"type":"response.failed","response":{}}`), "reported an error", llm.Transient},
		{geminiTarget, sse(`{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`) + "{\n \"error\": {\n  \"code\": 503,\n  \"message\": \"Busy\"\n }\n}\n", "Busy", llm.Transient},
		{geminiTarget, sse(`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`), "MALFORMED", llm.Transient},
		{geminiTarget, sse(`{"promptFeedback":{"blockReason":"SAFETY"}}`), "blocked", llm.Rejected},
		{ollamaTarget, `{"message":{"content":"a"}}` + "\n" + `{"error":"error parsing tool call"}`, "parsing tool call", llm.Transient},
		{bedrockTarget, llmtest.AWSFrame("exception", "throttlingException", `{"message":"Too many tokens, please wait"}`), "please wait", llm.Transient},
		{bedrockTarget, llmtest.AWSFrame("exception", "validationException", `{"message":"Input is too long"}`), "too long", llm.Overflow},
		{bedrockTarget, strings.Replace(llmtest.AWSFrame("event", "messageStop", `{"stopReason":"end_turn"}`), "turn", "torn", 1), "checksum", llm.Transient},
		{bedrockTarget, `{"Output":{"__type":"UnknownOperationException"}}`, "baseURL", llm.Rejected},
	} {
		t.Run(test.target.name+"/"+test.says, func(t *testing.T) {
			holds(t, (&canned{answer: test.stream}).talk(t, test.target).fails(test.want).Message, test.says)
		})
	}
}

func TestRefusedSignaturesAreLeftOutFromThenOn(t *testing.T) {
	for name, refusal := range map[string]string{
		"anthropic": "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
		"responses": "The encrypted content for item rs_1 could not be verified.",
		"gemini":    "Corrupted thought signature.",
	} {
		t.Run(name, func(t *testing.T) {
			// The server insists on reasoning that came with a call, so this one comes with text.
			c := start(t, named(name), "think Old.\nsay Hi.\nstatus 400 "+refusal+`
				reject-anywhere Old.
				think New.
				say Hello.
				reject-anywhere Old.
				expect-anywhere New.
				say Bye.`+strings.Repeat("\nstatus 400 "+refusal, 2), llmtest.Options{})
			c.model = retry.New(c.model, retry.Policy{})
			for range 3 {
				c.step(done)
				c.say("Go on.")
			}
			c.fails(llm.Rejected)
		})
	}
}

func TestUnverifiedOrganizationGetsNoSummaries(t *testing.T) {
	c := start(t, responsesTarget, "status 400 Your organization must be verified to generate reasoning summaries.\nsay Hi.", llmtest.Options{})
	e := responsesTarget.endpoint(c.server.URL)
	e.Reasons = true
	c.model = responsesTarget.build(e)
	c.step(done)
	holds(t, string(c.last().Body), `!"summary"`, "encrypted_content")
}
