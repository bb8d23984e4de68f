package wire

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"kilogo/internal/llm"
)

// Draft is a reply in progress. It is complete once Finish is set.
type Draft struct {
	Finish llm.Finish
	Usage  llm.Usage
	Cost   float64

	emit    func(llm.Event)
	parts   []*Part
	started bool // the model has written something
}

// Part is a block in progress.
type Part struct {
	Kind   llm.Kind
	CallID string
	Tool   string
	Opaque json.RawMessage

	content strings.Builder // the text, or a call's arguments
}

// Content returns what has been written to p.
func (p *Part) Content() string { return p.content.String() }

// Open adds a part.
func (d *Draft) Open(kind llm.Kind) *Part {
	p := &Part{Kind: kind}
	d.parts = append(d.parts, p)
	return p
}

// Write adds to the text or the arguments of p.
func (d *Draft) Write(p *Part, text string) {
	if text == "" {
		return
	}
	d.started = true
	p.content.WriteString(text)
	if p.Kind != llm.Call && d.emit != nil {
		d.emit(llm.Event{Kind: p.Kind, Text: text})
	}
}

// Empty reports whether the reply has no part yet.
func (d *Draft) Empty() bool { return len(d.parts) == 0 }

func (d *Draft) reply(origin string, history []*llm.Message) llm.Reply {
	message := &llm.Message{Role: llm.Assistant, Origin: origin}
	var used map[string]bool
	for i, p := range d.parts {
		block := llm.Block{Kind: p.Kind, Opaque: p.Opaque}
		if p.Kind != llm.Call {
			if block.Text = p.Content(); block.Text != "" || p.Opaque != nil {
				message.Blocks = append(message.Blocks, block)
			}
			continue
		}
		if used == nil {
			used = callIDs(history)
		}
		block.Tool, block.CallID = p.Tool, p.CallID
		if used[block.CallID] {
			block.CallID = NewCallID()
		}
		used[block.CallID] = true
		block.Args, block.Fault = Arguments(p.Content(), d.Finish == llm.Length && i == len(d.parts)-1)
		message.Blocks = append(message.Blocks, block)
	}
	finish := d.Finish
	switch {
	case finish == llm.Stop && used != nil:
		finish = llm.Calls
	case finish == llm.Calls && used == nil:
		finish = llm.Stop
	}
	return llm.Reply{Message: message, Finish: finish, Usage: d.Usage, Cost: d.Cost}
}

// NewCallID makes up an id for a call that came without a usable one.
func NewCallID() string { return "call_" + rand.Text()[:20] }

func callIDs(history []*llm.Message) map[string]bool {
	used := make(map[string]bool, len(history)/2+1)
	used[""] = true
	for _, m := range history {
		for i := range m.Blocks {
			if m.Blocks[i].Kind == llm.Call {
				used[m.Blocks[i].CallID] = true
			}
		}
	}
	return used
}

// Arguments turns what a model wrote into a call's Args and Fault. atLimit says that the reply
// ended here because it reached the output limit.
func Arguments(text string, atLimit bool) (args json.RawMessage, fault string) {
	text = strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
	var quoted string
	if strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &quoted) == nil {
		text = strings.TrimSpace(quoted) // some servers encode the arguments twice
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	switch {
	case err == nil && text[0] == '{':
		return withoutLoneSurrogates(compact.Bytes()), ""
	case atLimit:
		fault = "The reply reached the output limit before this call's arguments were complete, so it did not run. " +
			"Do the work in smaller calls."
	case text == "" || text == "null":
	case err == nil:
		fault = "The arguments must be a JSON object, so the call did not run. Send it again."
	default:
		fault = fmt.Sprintf("The arguments are not valid JSON (%v), so the call did not run. Send it again. They began: %.200s", err, text)
	}
	return json.RawMessage("{}"), fault
}

// withoutLoneSurrogates replaces escapes such as \ud83d that lack their other half. Go reads them,
// but services refuse every request that holds one.
func withoutLoneSurrogates(object []byte) []byte {
	if !bytes.Contains(object, []byte(`\ud`)) && !bytes.Contains(object, []byte(`\uD`)) {
		return object
	}
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return object
	}
	return JSON(value)
}
