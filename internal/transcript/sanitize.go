package transcript

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

const redacted = "[redacted]"

// structural lists the only texts that Sanitize keeps, so that a field which kilogo does not know
// cannot leak.
var structural = []string{
	"session.id", "session.parentID", "session.projectID", "session.slug", "session.version", "session.agent",
	"session.model.id", "session.model.providerID", "session.model.variant",
	"session.permission.permission", "session.permission.action", "session.summary.diffs.status",
	"message.id", "message.sessionID", "message.parentID", "message.clearedBefore", "message.role", "message.agent",
	"message.mode", "message.providerID", "message.modelID", "message.variant", "message.finish", "message.error.name",
	"message.model.providerID", "message.model.modelID", "message.model.variant", "message.summary.diffs.status",
	"message.format.type",
	"part.id", "part.sessionID", "part.messageID", "part.type", "part.callID", "part.tool", "part.mime", "part.reason",
	"part.tail_start_id", "part.state.status", "part.error.name", "part.metrics.source", "part.source.type",
}

// freeForm names the fields whose keys and numbers are content too.
var freeForm = []string{"input", "metadata", "opaque", "structured", "schema", "responseHeaders"}

// Sanitize leaves only the transcript's structure: ids, times, counts, and the names of models and tools.
func (t Transcript) Sanitize() {
	t.rewrite(func(kind, field string, value json.RawMessage) json.RawMessage {
		var parsed any
		if json.Unmarshal(value, &parsed) != nil {
			parsed = redacted // a number out of range
		}
		clean, _ := json.Marshal(sanitize(kind, field, parsed)) // it holds only what JSON gave
		return clean
	})
}

func sanitize(within, field string, value any) any {
	path := within + "." + field
	if path == "part.state.attachments" {
		path = "part"
	}
	if slices.Contains(freeForm, field) {
		if _, isCount := value.(float64); !isCount { // tokens.input
			return map[string]string{"redacted": field}
		}
	}
	switch value := value.(type) {
	case string:
		if value != "" && !slices.Contains(structural, path) {
			return redacted
		}
	case []any:
		for i := range value {
			value[i] = sanitize(within, field, value[i])
		}
	case map[string]any:
		for key := range value {
			if strings.ContainsFunc(key, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }) {
				delete(value, key) // not a field's name, so perhaps a path
			} else {
				value[key] = sanitize(path, key, value[key])
			}
		}
	}
	return value
}
