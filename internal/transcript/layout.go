package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/session"
	"kilogo/internal/usage"
)

// format writes the pieces of a document for people. It must treat every string as untrusted.
type format interface {
	title(text, facts string)
	speaker(role api.Role, name string)
	prose(markdown string)   // from the model
	request(text string)     // from the user
	note(text string)        // from the exporter
	image(name, data string) // a data: URL
	// detail is something that a reader may skip.
	detail(label, subject string, failed bool, blocks ...block)
}

type block struct{ language, text string }

func (t Transcript) layOut(f format) error {
	for i, archive := range t.Sessions() {
		messages := make([]api.Message, len(archive.Messages))
		var cost float64
		for n, stored := range archive.Messages {
			var err error
			if messages[n], err = stored.Message(); err != nil {
				return err
			}
			cost += usage.Cost(messages[n])
		}
		var info api.Session
		if err := fits(archive.Info, &info); err != nil {
			return err
		}
		title := cmp.Or(info.Title, "Untitled session")
		if i > 0 {
			title = "Subagent: " + title
		}
		f.title(title, fmt.Sprintf("%s · %d messages · $%.2f · %s",
			time.UnixMilli(info.Time.Created).UTC().Format("2 January 2006, 15:04 UTC"), len(messages), cost, info.ID))
		speaking := ""
		for _, message := range messages {
			if name := speakerOf(message); name != "" && name != speaking {
				speaking = name
				f.speaker(message.Info.Role, name)
			}
			layOutMessage(f, message)
		}
	}
	return nil
}

// speakerOf returns "" for a message that is neither the user's nor one of the agent's steps.
func speakerOf(message api.Message) string {
	switch info := message.Info; {
	case info.Role == api.User && (message.StartsTurn() || info.Steers):
		return "User"
	case info.Role == api.User || info.Summary:
		return ""
	case info.ModelID == "":
		return "Assistant"
	default:
		return "Assistant (" + strings.TrimPrefix(info.ProviderID+"/"+info.ModelID, "/") + ")"
	}
}

func layOutMessage(f format, message api.Message) {
	if message.Info.Summary {
		f.detail("Summary", "of the conversation so far", false, block{text: message.Text()})
		return
	}
	for _, part := range message.Parts {
		switch empty := strings.TrimSpace(part.Text) == ""; {
		case part.Type == api.FilePart:
			layOutFile(f, part)
		case part.Type == api.ToolPart && part.State != nil:
			layOutCall(f, part)
		case empty || part.Synthetic:
		case part.Type == api.ReasoningPart:
			f.detail("Reasoning", "", false, block{text: part.Text})
		case part.Type == api.TextPart && message.Info.Role == api.User:
			f.request(part.Text)
		case part.Type == api.TextPart:
			f.prose(part.Text)
		}
	}
	if failure := message.Info.Error; failure != nil {
		f.note("Stopped: " + cmp.Or(failure.Data.Message, string(failure.Name)))
	}
}

func layOutFile(f format, part api.Part) {
	// SVG is left out, because it can hold scripts and addresses.
	for _, kind := range []string{"png", "jpeg", "gif", "webp"} {
		if strings.HasPrefix(part.URL, "data:image/"+kind+";base64,") {
			f.image(cmp.Or(part.Filename, "image"), part.URL)
			return
		}
	}
	f.note("Attached: " + cmp.Or(part.Filename, part.MIME))
}

func layOutCall(f format, part api.Part) {
	state := part.State
	var input session.Record
	_ = json.Unmarshal(state.Input, &input) // Load has made it an object
	var blocks []block
	if input["oldString"] != nil {
		blocks = append(blocks, block{"diff", prefixed("-", input.Text("oldString")) + prefixed("+", input.Text("newString"))})
		delete(input, "oldString")
		delete(input, "newString")
	}
	var arguments strings.Builder
	for _, name := range slices.Sorted(maps.Keys(input)) {
		value := cmp.Or(input.Text(name), string(input[name]))
		if strings.Contains(value, "\n") {
			value = "\n" + value
		}
		fmt.Fprintf(&arguments, "%s: %s\n", name, value)
	}
	blocks = slices.Insert(blocks, 0, block{text: arguments.String()})
	outcome := cmp.Or(state.Output, state.Error)
	if state.Status != api.Completed && state.Status != api.Failed {
		outcome = "(did not finish)"
	}
	subject, _, _ := strings.Cut(cmp.Or(state.Title, input.Text("command"), input.Text("filePath"), input.Text("path")), "\n")
	f.detail(part.Tool, subject, state.Status != api.Completed, append(blocks, block{text: outcome})...)
	for _, attachment := range state.Attachments {
		layOutFile(f, attachment)
	}
}

func prefixed(prefix, text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(prefix + strings.TrimSuffix(line, "\n") + "\n")
	}
	return lines.String()
}
