package conversation

import (
	"context"
	"strings"
	"testing"

	"kilogo/internal/api"
	"kilogo/internal/llm"
	"kilogo/internal/session"
	"kilogo/internal/tool"
)

type twoCalls struct{}

func (twoCalls) Stream(context.Context, llm.Request, func(llm.Event)) (llm.Reply, error) {
	return llm.Reply{Finish: llm.Calls, Message: &llm.Message{Role: llm.Assistant, Blocks: []llm.Block{
		{Kind: llm.Call, CallID: "a", Tool: "write", Args: []byte("{}")},
		{Kind: llm.Call, CallID: "b", Tool: "write", Args: []byte("{}")},
	}}}, nil
}

func TestAStepWhoseResultCannotBeStoredStaysKnown(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	store, err := session.Open(dir)
	must(err)
	info := session.New(dir, dir, "0")
	must(store.Create(info, nil))
	log, _, err := store.Acquire(info.ID)
	must(err)
	defer log.Close()
	turn := New(log, nil, func(api.Event) {}).Turn(Setup{Model: twoCalls{}})
	must(turn.Say(api.NewID("msg"), api.Part{Type: api.TextPart, Text: "go"}))
	_, err = turn.Next(t.Context())
	must(err)

	must(store.Close())
	if turn.Record(0, tool.Outcome{Result: tool.Result{Text: "Wrote it"}}) == nil {
		t.Fatal("a closed store took the result")
	}
	messages := turn.window.Messages()
	results := messages[len(messages)-1].Blocks
	if len(results) != 2 || results[0].Text != "Wrote it" || !strings.HasPrefix(results[1].Text, "Interrupted") {
		t.Errorf("the history ends with %+v", results)
	}
}
