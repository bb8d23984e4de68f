package session

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"kilogo/internal/api"
)

// Record is a JSON object with all its fields, also those that package api does not know.
type Record map[string]json.RawMessage

// Text returns a field's string, or "" if it holds none.
func (r Record) Text(field string) string {
	var text string
	_ = decode(r[field], &text) // any other value counts as none
	return text
}

// Set gives a field a value that JSON can hold.
func (r Record) Set(field string, value any) {
	text, err := encode(value)
	if err != nil {
		panic(err)
	}
	r[field] = json.RawMessage(text)
}

// JSON returns the whole object.
func (r Record) JSON() json.RawMessage {
	holder := Record{}
	holder.Set("value", r)
	return holder["value"]
}

// Child returns a copy of the object in a field, or nil if it holds none.
func (r Record) Child(field string) Record {
	var child Record
	if decode(r[field], &child) != nil {
		return nil
	}
	return child
}

// Children returns a copy of the list of objects in a field, or nil if it holds none.
func (r Record) Children(field string) []Record {
	var children []Record
	if decode(r[field], &children) != nil {
		return nil
	}
	return children
}

// RecordOf returns the fields of a struct.
func RecordOf(value any) Record {
	holder := Record{}
	holder.Set("value", value)
	return holder.Child("value")
}

// Archive is a whole session, in the shape of Kilo's export.
type Archive struct {
	Info     Record            `json:"info"`
	Messages []ArchivedMessage `json:"messages"`
}

// ArchivedMessage is a whole message.
type ArchivedMessage struct {
	Info  Record   `json:"info"`
	Parts []Record `json:"parts"`
}

// Kilo gives some names two meanings: `summary` is a flag on the model's message and an object on
// the user's. Fields that do not fit api's types are stored under this one.
const foreignField = "kilogo.foreign"

// fitted returns r in a form that decodes as T.
func fitted[T api.MessageInfo | api.Part](r Record) Record {
	fit, foreign := maps.Clone(r), Record{}
	for name, value := range r {
		field, _ := encode(Record{name: value}) // value came out of a parser
		if name == foreignField || decode([]byte(field), new(T)) != nil {
			foreign[name] = value
			delete(fit, name)
		}
	}
	if len(foreign) > 0 {
		fit.Set(foreignField, foreign)
	}
	return fit
}

// unfit reverses fitted.
func (r Record) unfit() {
	foreign := r.Child(foreignField)
	delete(r, foreignField)
	maps.Copy(r, foreign)
}

// Message returns what api knows of m.
func (m ArchivedMessage) Message() (message api.Message, err error) {
	data, err := m.entry()
	if err == nil {
		err = decode([]byte(data), &message)
	}
	return message, err
}

// entry returns the row that stores m.
func (m ArchivedMessage) entry() (string, error) {
	data, err := encode(m)
	if err != nil || decode([]byte(data), new(api.Message)) == nil && !strings.Contains(data, foreignField) {
		return data, err
	}
	fit := ArchivedMessage{Info: fitted[api.MessageInfo](m.Info)}
	for _, part := range m.Parts {
		fit.Parts = append(fit.Parts, fitted[api.Part](part))
	}
	return encode(fit)
}

// encode leaves "<" and "&" as they are. Escaped, a call's raw arguments would come back from the
// database with other bytes, and a resumed session would miss the provider's cache.
func encode(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// decode is where resuming a long session spends its time, hence the faster library.
func decode(data []byte, into any) error { return parse(data, into, 0) }

// decodeInPlace lets the result point into data, which must not change afterwards.
func decodeInPlace(data []byte, into any) error { return parse(data, into, fastjson.DontCopyString) }

func parse(data []byte, into any, flags fastjson.ParseFlags) error {
	rest, err := fastjson.Parse(data, into, flags|fastjson.DontMatchCaseInsensitiveStructFields)
	if err == nil && len(rest) > 0 {
		return errors.New("text follows the JSON")
	}
	return err
}
