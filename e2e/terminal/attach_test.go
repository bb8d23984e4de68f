//go:build unix

package terminal

import "testing"

func TestAttachTakesOverATurnThatWaits(t *testing.T) {
	w := newWindow(t, "call bash {\"command\": \"touch made\"}\nsay Made it.\nexpect and now\nsay Still attached.")
	w.Config(`{"permission": {"bash": {"touch *": "ask"}}}`)
	serve := w.ServeCommand()
	server := w.Listen(serve, serve.Start)
	events := server.Follow("/event")
	id := server.Call("POST /session", "").ID()
	server.Call("POST /session/"+id+"/prompt_async", `{"parts": [{"type": "text", "text": "from a script"}]}`).Is(204)
	events.Await("permission.asked")

	w.launch("attach", server.URL, "--continue").await("from a script", "Run this command?")
	w.press("Enter").await("Made it.", idle).send("and now").await("Still attached.", idle)
	w.Read("made")
}
