package headless

import (
	"os"
	"regexp"
	"strings"

	"kilogo/internal/api"
)

// WarnOfUnknownCommand tells the user if text starts like a command and yet goes to the model as it
// stands. It watches for that, since the commands depend on the agent and the engine may be remote.
func (p *Printer) WarnOfUnknownCommand(engine api.Engine, text string) (cancel func()) {
	word := strings.TrimSpace(regexp.MustCompile(`^/[\pL\pN_-]+(\s|$)`).FindString(text))
	if _, err := os.Lstat(word); word == "" || err == nil {
		return func() {}
	}
	var request string
	return engine.Subscribe(func(event api.Event) {
		switch part := event.Part; {
		case event.Message != nil && event.Message.Role == api.User && request == "":
			request = event.Message.ID
		case part != nil && part.MessageID == request && strings.HasPrefix(part.Text, strings.TrimSpace(text)):
			p.progress("warning: there is no command %s, so it was sent as a message; --command refuses such a name, and lists the commands", word)
		}
	})
}
