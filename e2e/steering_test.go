//go:build unix

package e2e

import (
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/llmtest"
)

func TestMessagesSteerTheTurnOrQueueBehindIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("notes.txt", "forty-two")
	r.Config(`{"hooks": {"stamp": {"on": "prompt", "command": "echo stamped"}}}`)
	model := r.Script("", llmtest.Options{Steps: []llmtest.Step{
		{Hold: "sent", Calls: []llmtest.Call{{Name: "glob", Args: `{"pattern": "*"}`}}},
		{Expect: []string{"use @notes.txt", "forty-two", "stamped"}, RejectAnywhere: []string{"afterwards"}, Say: "Steered."},
		{Expect: []string{"afterwards"}, Say: "Queued."},
	}})
	client, session := r.Serve().Person()
	ended := make(chan error, 2)
	send := func(text string) { ended <- client.Prompt(t.Context(), session, api.Prompt{Text: text}) }
	go send("begin")
	if err := model.Await(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	go send("afterwards")
	if !client.Steer(session, "use @notes.txt") {
		t.Error("the running turn did not take the message")
	}
	model.Release("sent")
	for range 2 {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
	if client.Steer(session, "too late") || model.Prefix().Breaks != 0 {
		t.Errorf("a message was taken with no turn running, or the cache was lost: %+v", model.Prefix())
	}
}

func TestATurnCanBeStoppedWhileASteeringMessagesMentionWaits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`{"permission": {"bash": "ask"}}`)
	model := r.Script("", llmtest.Options{Steps: []llmtest.Step{
		{Hold: "sent", Say: "First."},
		{ExpectAnywhere: []string{"see @git-changes"}, Say: "It was kept."},
	}})
	client, session := r.Serve().Person()
	asked, ended := make(chan struct{}, 1), make(chan error, 1)
	defer client.Subscribe(func(event api.Event) {
		if event.Approval != nil {
			asked <- struct{}{}
		}
	})()
	go func() { ended <- client.Prompt(t.Context(), session, api.Prompt{Text: "begin"}) }()
	if err := model.Await(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	client.Steer(session, "see @git-changes")
	model.Release("sent")
	<-asked
	client.Abort(session)
	<-ended
	if err := client.Prompt(t.Context(), session, api.Prompt{Text: "go on"}); err != nil {
		t.Fatal(err)
	}
}
