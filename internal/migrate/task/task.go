// Package task turns a task of Kilo 5 into a session.
package task

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/session"
)

// Task is what Kilo 5 stored of one task.
type Task struct {
	Entry
	History []Message // api_conversation_history.json
	Events  []Event   // ui_messages.json
}

// Entry is a task's line in the editor's index. All but ID may be missing.
type Entry struct {
	ID        string `json:"id"`
	Parent    string `json:"parentTaskId"`
	Time      int64  `json:"ts"`
	Request   string `json:"task"`
	Workspace string `json:"workspace"`
	Mode      string `json:"mode"`
}

// Message is in the form of Anthropic's API, with Kilo's additions.
type Message struct {
	Role      api.Role `json:"role"`
	Content   blocks   `json:"content"`
	Time      int64    `json:"ts"`
	Summary   bool     `json:"isSummary"`
	Marker    bool     `json:"isTruncationMarker"`
	Reasoning string   `json:"reasoning_content"`
}

type block struct {
	Type     string          `json:"type"`
	Text     string          `json:"text"`
	Thinking string          `json:"thinking"`
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
	CallID   string          `json:"tool_use_id"`
	Content  blocks          `json:"content"`
	Failed   bool            `json:"is_error"`
	Source   struct {
		MIME string `json:"media_type"`
		Data string `json:"data"`
	} `json:"source"`
}

// blocks is a list, or a string that stands for one block of text.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(b))
	}
	*b = blocks{{Type: "text"}}
	return json.Unmarshal(data, &(*b)[0].Text)
}

// Event is a line of what the user saw. Only there does Kilo 5 keep what each request cost.
type Event struct {
	Time int64  `json:"ts"`
	Say  string `json:"say"`
	Text string `json:"text"`
}

// Archive returns the task as a session. Its ids follow from the task's, so that carrying it over
// twice gives one session.
func (t Task) Archive() session.Archive {
	c := &converter{Task: t, sessionID: sessionID(t.ID), calls: map[string]call{}}
	for i, message := range t.History {
		c.add(message, t.History[i+1:])
	}
	c.charge()
	archive := session.Archive{}
	if len(c.messages) == 0 {
		return archive
	}
	info := api.Session{
		ID: c.sessionID, Slug: c.sessionID[4:12], ProjectID: session.ProjectID(c.Workspace), Directory: c.Workspace, Version: "5",
		Title: session.Title(cmp.Or(t.Request, c.messages[0].Text())),
		Time:  api.SessionTime{Created: c.messages[0].Info.Time.Created, Updated: c.now},
	}
	if t.Parent != "" {
		info.ParentID = sessionID(t.Parent)
	}
	archive.Info = session.RecordOf(info)
	for _, message := range c.messages {
		stored := session.ArchivedMessage{Info: session.RecordOf(message.Info), Parts: []session.Record{}}
		for _, part := range message.Parts {
			stored.Parts = append(stored.Parts, session.RecordOf(part))
		}
		archive.Messages = append(archive.Messages, stored)
	}
	return archive
}

func sessionID(task string) string {
	return fmt.Sprintf("ses_%.13x", sha256.Sum256([]byte("kilo5 "+task)))
}

// newID returns the next id of the current millisecond, in the form of api.NewID's.
func (c *converter) newID(prefix string) string {
	c.serial++
	stamp := (c.now<<12 + c.serial) & (1<<48 - 1)
	return fmt.Sprintf("%s_%012x%.7x", prefix, stamp, sha256.Sum256(fmt.Appendf(nil, "%s %d %d", c.ID, c.now, c.serial)))
}

// charge gives each reply the cost of the requests since the reply before, and the tokens of the last.
func (c *converter) charge() {
	var replies []*api.MessageInfo
	for _, message := range c.messages {
		if message.Info.Role == api.Assistant && !message.Info.Summary {
			replies = append(replies, &message.Info)
		}
	}
	for _, event := range c.Events {
		var used struct {
			TokensIn, TokensOut, CacheReads, CacheWrites int
			Cost                                         float64
		}
		if event.Say != "api_req_started" || len(replies) == 0 || json.Unmarshal([]byte(event.Text), &used) != nil {
			continue
		}
		for len(replies) > 1 && replies[0].Time.Created < event.Time {
			replies = replies[1:]
		}
		*replies[0].Cost += used.Cost
		// Later releases count cached input in tokensIn as well.
		if cached := used.CacheReads + used.CacheWrites; used.TokensIn >= cached {
			used.TokensIn -= cached
		}
		if total := used.TokensIn + used.TokensOut + used.CacheReads + used.CacheWrites; total > 0 {
			replies[0].Tokens = &api.Tokens{
				Total: total, Input: used.TokensIn, Output: used.TokensOut, Cache: api.CacheTokens{Read: used.CacheReads, Write: used.CacheWrites},
			}
		}
	}
}

// between returns the text from the first opening to the last closing, and the text around them.
func between(text, opening, closing string) (inside, around string, found bool) {
	before, rest, _ := strings.Cut(text, opening)
	end := strings.LastIndex(rest, closing)
	if end < 0 {
		return "", text, false
	}
	return rest[:end], before + rest[end+len(closing):], true
}
