package conformance

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"kilogo/internal/llm"
	"kilogo/internal/llmtest"
	"kilogo/internal/provider/retry"
	"kilogo/internal/provider/wire"
)

func TestTextStreamsAndArrivesWhole(t *testing.T) {
	each(t, targets, func(t *testing.T, tg target) {
		const text = "Grüße <b> \"世界\" 🙂\n\ndata: [DONE]\n\u2028"
		c := start(t, tg, "", llmtest.Options{Steps: []llmtest.Step{{Think: "Hm.", Say: text, Expect: []string{"Be brief.", "Fix the test."}}}})
		reply := c.step(done)
		equal(t, digest(reply), "reasoning:Hm. | text:"+text+" | stop")
		equal(t, c.shown[llm.Text]+c.shown[llm.Reasoning], text+"Hm.")
		equal(t, reply.Message.Origin, tg.name+"/"+tg.model)
		equal(t, c.last().Model, tg.model)
		equal(t, fmt.Sprint(c.last().Tools), "[read bash]")
	})
}

func TestParallelCallsAndReasoningGoBack(t *testing.T) {
	each(t, targets, func(t *testing.T, tg target) {
		c := start(t, tg, `
			think Both at once.
			say Looking.
			and call read {"path": "a.go"}
			and call read {"path": "b.go"}
			and call bash
			say Done.
			say Again.`, llmtest.Options{})
		equal(t, digest(c.step(done)), `reasoning:Both at once. | text:Looking. | call:read{"path":"a.go"} | call:read{"path":"b.go"} | call:bash{} | tool-calls`)
		c.step(done)
		equal(t, len(c.last().Messages[2].Results), 3)

		// A resumed conversation has new messages and a new encoder, and must be sent the same.
		stored, _ := json.Marshal(c.req.Messages)
		c.req.Messages, c.model = nil, tg.build(tg.endpoint(c.server.URL))
		if err := json.Unmarshal([]byte(strings.ReplaceAll(string(stored), `,"Opaque":null`, "")), &c.req.Messages); err != nil {
			t.Fatal(err)
		}
		c.say("More.")
		c.step(done)
		equal(t, c.server.Prefix().Breaks, 0)
		equal(t, c.last().Messages[1].Reasoning, "Both at once.")
	})
}

func TestUnusableArgumentsBecomeFaults(t *testing.T) {
	each(t, targets, func(t *testing.T, tg target) {
		c := start(t, tg, `
			call read {"path": a.go}
			and call read ["a.go"]
			finish length
			call read {"path": "whole.go"}
			and call bash {"command": "rm -rf /tmp/bui
			say Sorry.`, llmtest.Options{})
		reply := c.step(done)
		equal(t, digest(reply), "call:read{}! | call:read{}! | tool-calls")
		holds(t, calls(reply)[0].Fault, "not valid JSON")
		reply = c.step(done)
		equal(t, digest(reply), `call:read{"path":"whole.go"} | call:bash{}! | length`)
		holds(t, calls(reply)[1].Fault, "output limit")
		c.step(done)
	})
}

func TestOddRepliesLeaveTheConversationUsable(t *testing.T) {
	each(t, targets, func(t *testing.T, tg target) {
		same := llmtest.Call{ID: "call_0", Name: "read", Args: `{"path":"\ud83d"}`}
		c := start(t, tg, "", llmtest.Options{Steps: []llmtest.Step{
			{Calls: []llmtest.Call{same, same}}, {Calls: []llmtest.Call{same}},
			{Say: "\n", Calls: []llmtest.Call{{Name: "functions.read<|channel|>"}, {Name: ""}, {Name: strings.Repeat("9", 99)}}},
			{}, {Think: "Only this.", Finish: llm.Length}, {Say: " ", Finish: llm.Filtered}, {Say: "Fine."},
		}})
		ids := map[string]bool{}
		for _, result := range []llm.Block{{Text: ""}, {Text: "\xff\x00", Failed: true}, {Text: " \n"}} {
			for _, call := range calls(c.step(result)) {
				ids[call.CallID] = true
			}
		}
		equal(t, len(ids), 6)
		for _, want := range []llm.Finish{llm.Stop, llm.Length, llm.Filtered, llm.Stop} {
			if c.say(""); tg.name == "ollama" && want == llm.Filtered { // it has no filter
				want = llm.Stop
			}
			equal(t, c.step(done).Finish, want)
		}
		holds(t, string(c.last().Body), `!\ud83d`)
	})
}

func TestImages(t *testing.T) {
	each(t, targets, func(t *testing.T, tg target) {
		images := []llm.Image{{MIME: "image/png", Data: []byte("\x89PNG")}}
		c := start(t, tg, "call read {}\nand call read {}\nexpect-anywhere a picture\nexpect And now?\nsay Nice.", llmtest.Options{})
		c.add(llm.User, llm.Block{Kind: llm.Picture, Images: images})
		c.step(llm.Block{Text: "a picture", Images: images})
		c.say("And now?")
		c.step(done)
		count := 0
		for _, m := range c.last().Messages {
			count += m.Images
		}
		equal(t, count, 3)
		equal(t, strings.Count(string(c.last().Body), "iVBORw=="), 3)
	})
}

func TestUsageCountsEachTokenOnce(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		want := llm.Usage{Input: 1, CacheRead: 20, CacheWrite: 300, Output: 4000, Reasoning: 50000}
		sent := want
		c := start(t, tg, "", llmtest.Options{Steps: []llmtest.Step{{Say: "Hi.", Usage: &sent}}})
		switch tg.name {
		case "anthropic", "bedrock": // they do not tell reasoning from other output
			want.Output, want.Reasoning = 54000, 0
		case "gemini": // it does not report what it writes to its cache
			want.Input, want.CacheWrite = 301, 0
		case "ollama": // it gives two sums
			want = llm.Usage{Input: 321, Output: 54000}
		}
		equal(t, c.step(done).Usage, want)
	})
}

func TestEveryModelTakesOverFromEveryOtherInMidTurn(t *testing.T) {
	each(t, targets, func(t *testing.T, from target) {
		c := start(t, from, "", llmtest.Options{Next: func(r *llmtest.Request) llmtest.Step {
			id := fmt.Sprintf("%s|%d.%s", r.Protocol, len(r.Messages), strings.Repeat("x", 70)) // which only its maker takes
			if r.Protocol != "chat" && r.Protocol != "gemini" {
				id = ""
			}
			return llmtest.Step{Think: "By " + r.Model, Calls: []llmtest.Call{{ID: id, Name: "read", Args: "{}"}}}
		}})
		c.step(done)
		history := c.req.Messages[:3:3]
		for _, to := range targets {
			e := to.endpoint(c.server.URL)
			e.Effort = "high"
			c.req.Messages, c.model = history, to.build(e)
			if c.step(done); to.name != from.name {
				holds(t, string(c.last().Body), "!By "+from.model)
			}
		}
	})
}

func TestHistoryWithCallsNeedsNoTools(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		c := start(t, tg, "call read {}\nreject-anywhere tool: read\nsay A summary.", llmtest.Options{})
		c.step(done)
		c.req.Tools, c.req.System = nil, ""
		c.say("Sum up.")
		equal(t, digest(c.step(done)), "text:A summary. | stop")
	})
}

func TestRequestsExtendOneAnotherOnOneConnection(t *testing.T) {
	each(t, targets, func(t *testing.T, tg target) {
		c := start(t, tg, strings.Repeat("think So.\ncall read {}\nsay Done.\n", 10), llmtest.Options{})
		for turn := range 10 {
			if c.step(done); turn%3 == 0 {
				c.say("Also this.")
			}
			c.step(done)
			c.say("Next.")
		}
		equal(t, c.server.Prefix().Breaks, 0)
		equal(t, c.last().Remote, c.server.Requests()[0].Remote)
	})
}

func TestChangedHistoryIsSentChanged(t *testing.T) {
	each(t, protocols, func(t *testing.T, tg target) {
		c := start(t, tg, "call read {}\ncall bash {}\nsay Done.", llmtest.Options{})
		c.step(llm.Block{Text: "old output"})
		c.step(done)
		pruned := c.req.Messages[2].Blocks[0]
		pruned.Text = "dropped"
		c.req.Messages[2] = &llm.Message{Role: llm.Tool, Blocks: []llm.Block{pruned}}
		c.req.System, c.req.Tools = "Be thorough.", c.req.Tools[1:]
		c.step(done)
		last := c.last()
		holds(t, last.Transcript(), "dropped", "!old output", "Be thorough.", "!tool: read", "tool: bash")
		equal(t, c.server.Prefix().Breaks, 1)
	})
}

// Random replies, faults and changes of model: the strict server must accept every request.
func TestRandomConversations(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		var sent llmtest.Step
		faults := 0
		c := start(t, chatTarget, "", llmtest.Options{Next: func(*llmtest.Request) llmtest.Step {
			sent = llmtest.Step{Think: pick("", "hm"), Say: pick("", " ", "plain", "é\"\\\n}]}")}
			for range random.IntN(3) {
				sent.Calls = append(sent.Calls, llmtest.Call{Name: pick("read", "no such"), Args: pick("", "{}", `{"a":[{}]}`, `{"a":`, "7")})
			}
			step := sent
			if faults++; faults < 4 && random.IntN(4) == 0 {
				step.Status = []int{0, 429, 500, 529}[random.IntN(4)]
				step.Cut = step.Status == 0
			} else {
				faults = 0
			}
			return step
		}})
		for i := range 30 {
			if i%5 == 0 {
				tg := targets[random.IntN(len(targets))]
				e := tg.endpoint(c.server.URL)
				e.Effort = pick("", "low")
				c.model = retry.New(tg.build(e), retry.Policy{Backoff: time.Microsecond})
			}
			reply := c.step(llm.Block{Text: pick("", "out", "\xc3"), Failed: random.IntN(2) == 0})
			equal(t, wire.TextOf(reply.Message, llm.Text), sent.Say)
			equal(t, c.shown[llm.Text], sent.Say)
			if equal(t, len(calls(reply)), len(sent.Calls)); sent.Calls == nil || random.IntN(4) == 0 {
				c.say("Go on.")
			}
		}
	}
}
