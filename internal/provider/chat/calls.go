package chat

import (
	"cmp"
	"encoding/json"
	"strings"

	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

type callDelta struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
	ExtraContent json.RawMessage `json:"extra_content"`
}

// calls sorts the pieces of a reply's tool calls. By the protocol, the index says which call a
// piece belongs to. Real servers omit it or leave it at 0, and omit, repeat or change the id.
type calls struct {
	last    *wire.Part
	byIndex map[int]*wire.Part
	byID    map[string]*wire.Part
}

func (c *calls) add(draft *wire.Draft, d callDelta) {
	if c.last == nil {
		c.byIndex, c.byID = map[int]*wire.Part{}, map[string]*wire.Part{}
	}
	var args string
	if json.Unmarshal(d.Function.Arguments, &args) != nil {
		args = string(d.Function.Arguments) // an object, not a string that holds one
	}
	call := c.last
	if d.Index != nil {
		call = c.byIndex[*d.Index]
	}
	if known := c.byID[d.ID]; known != nil && call != nil && call.CallID != d.ID {
		call = known
	}
	if call == nil && d.ID == "" && d.Function.Name == "" {
		if args == "" {
			return
		}
		call = c.last // some servers count the index up with every piece
	}
	if call == nil || startsAnother(call, d, args) {
		call = draft.Open(llm.Call)
	}
	call.CallID, call.Tool = cmp.Or(call.CallID, d.ID), cmp.Or(call.Tool, d.Function.Name)
	if wire.Present(d.ExtraContent) {
		call.Opaque = wire.JSON(d.ExtraContent)
	}
	draft.Write(call, args)
	if c.last = call; d.Index != nil {
		c.byIndex[*d.Index] = call
	}
	if d.ID != "" {
		c.byID[d.ID] = call
	}
}

func startsAnother(call *wire.Part, d callDelta, args string) bool {
	switch name := d.Function.Name; {
	case name == "" || call.Tool == "":
		return false
	case name != call.Tool || d.ID != "" && call.CallID != "" && d.ID != call.CallID:
		return true
	case args == "" && call.CallID != "": // a closing piece that repeats the head; a new call would have a new id
		return false
	}
	// The same name again is a second call only if the first is complete.
	sofar := strings.TrimSpace(call.Content())
	return (args == "" || strings.HasPrefix(strings.TrimLeft(args, " \n\""), "{")) && strings.HasSuffix(sofar, "}") && json.Valid([]byte(sofar))
}
