package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kilogo/internal/api"
	"kilogo/internal/session"
)

// MaxBytes is the size of the largest file that ReadJSON takes.
const MaxBytes = 512 << 20

// ReadJSON decodes a JSON file as editors and shells save it: UTF-8, or UTF-16 with its mark.
// No error quotes the file, which may hold secrets.
func ReadJSON(file fs.File, into any) error {
	tooLarge := fmt.Errorf("it is larger than %d MiB; check that it is the exported file", MaxBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
		return tooLarge
	}
	limited := &io.LimitedReader{R: file, N: MaxBytes + 1}
	data, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(encoding.UTF8Validator)))
	switch {
	case limited.N == 0:
		return tooLarge
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return errors.New("it is not UTF-8 text; save it as UTF-8")
	case err != nil:
		return err
	}
	err = json.Unmarshal(data, into)
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not valid JSON at line %d: %w", bytes.Count(data[:fault.Offset], []byte("\n"))+1, err)
	}
	return inWords(err)
}

// inWords leaves Go's types out of an error from decoding.
func inWords(err error) error {
	fault, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return err
	case fault.Field == "":
		return fmt.Errorf("it holds an unexpected %s", fault.Value)
	}
	return fmt.Errorf("%s holds an unexpected %s", strings.NewReplacer("Archive.", "", "MessageInfo.", "").Replace(fault.Field), fault.Value)
}

// Read returns the checked transcript in a file.
func Read(file fs.File) (Transcript, error) {
	var t Transcript
	if err := ReadJSON(file, &t); err != nil {
		return t, err
	}
	family := map[string]bool{}
	for i, archive := range t.Sessions() {
		if err := Check(archive); err != nil {
			return t, err
		}
		id := archive.Info.Text("id")
		if i > 0 && (family[id] || !family[archive.Info.Text("parentID")]) {
			return t, fmt.Errorf("subagent session %s is repeated, or does not follow its parent", id)
		}
		family[id] = true
	}
	return t, nil
}

// Check reports what keeps an archive from being stored and resumed. Fields and types of part that
// kilogo does not know may hold anything.
func Check(archive session.Archive) error {
	if archive.Info == nil || archive.Messages == nil {
		return errors.New(`it is not a session's export, which has "info" and "messages"`)
	}
	var info api.Session
	if err := fits(archive.Info, &info); err != nil {
		return fmt.Errorf("info: %w", err)
	}
	if !wellFormed(archive.Info.Text("id"), "ses") {
		return errors.New(`info: the id must be "ses_" and up to 96 letters, digits, "_" or "-"`)
	}
	if info.Time.Updated <= 0 {
		return errors.New("info: time.updated is missing")
	}
	seen := map[string]bool{}
	for i, message := range archive.Messages {
		if err := checkMessage(message, seen); err != nil {
			return fmt.Errorf("session %s, message %d: %w", info.ID, i+1, err)
		}
	}
	return nil
}

func checkMessage(message session.ArchivedMessage, seen map[string]bool) error {
	if err := claim(message.Info, "msg", seen); err != nil {
		return err
	}
	role := api.Role(message.Info.Text("role"))
	if role != api.User && role != api.Assistant {
		return errors.New(`the role must be "user" or "assistant"`)
	}
	var info struct {
		api.MessageInfo
		Summary any `json:"summary"` // on a user's message, Kilo lists changed files here
	}
	if err := fits(message.Info, &info); err != nil {
		return err
	}
	if message.Parts == nil {
		return errors.New(`"parts" is missing`)
	}
	for i, part := range message.Parts {
		if err := checkPart(part, message.Info.Text("id"), seen); err != nil {
			return fmt.Errorf("part %d: %w", i+1, err)
		}
	}
	return nil
}

func checkPart(record session.Record, owner string, seen map[string]bool) error {
	if err := claim(record, "prt", seen); err != nil {
		return err
	}
	if record.Text("messageID") != owner {
		return errors.New("its messageID names another message")
	}
	switch api.PartType(record.Text("type")) {
	case "":
		return errors.New("the type is missing")
	case api.TextPart, api.ReasoningPart, api.FilePart, api.ToolPart, api.CompactionPart:
		return fits(record, new(api.Part))
	}
	return nil
}

func claim(record session.Record, prefix string, seen map[string]bool) error {
	id := record.Text("id")
	if !wellFormed(id, prefix) {
		return fmt.Errorf("the id is missing, or is not %q followed by letters and digits", prefix+"_")
	}
	if seen[id] {
		return fmt.Errorf("the id %s is used twice", id)
	}
	seen[id] = true
	return nil
}

// wellFormed keeps ids fit for file names and command lines.
func wellFormed(id, prefix string) bool {
	const allowed = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_-"
	return len(id) <= 100 && strings.HasPrefix(id, prefix) && strings.Trim(id, allowed) == ""
}

func fits(record session.Record, into any) error {
	data, err := json.Marshal(record)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	return inWords(err)
}
