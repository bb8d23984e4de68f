package compact

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/llm"
)

//go:embed summary.md
var summaryPrompt string

const (
	maxSummaryTokens = 4000
	quotedToolBytes  = 2000 // of each call and result
	minPieceBytes    = 1000
)

// Summarizer has a model condense messages.
type Summarizer struct {
	Model     llm.Model
	SessionID string
	Limit     int // tokens that one of its requests may hold
	Room      int // tokens that the summary may take
	Emit      func(llm.Event)
	Spent     func(llm.Reply) // called for each request
}

// Summarize returns notes on messages, however long they are: it reads them in pieces that fit,
// each time with the notes so far. focus is the user's wish for the notes, if any.
func (s Summarizer) Summarize(ctx context.Context, messages []*llm.Message, focus string) (string, error) {
	room := min(s.Room, s.Limit/3, maxSummaryTokens)
	pieceBytes := max((s.Limit-room-Fixed(summaryPrompt+focus, nil))*bytesPerToken*4/5, minPieceBytes)
	notes := ""
	for rest := transcript(messages); rest != ""; {
		piece := head(rest, pieceBytes)
		next, err := s.revise(ctx, notes, piece, fmt.Sprintf("Write the notes, in at most %d words. %s", room/2, focus))
		if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Failure == llm.Overflow && len(piece) > minPieceBytes {
			pieceBytes = len(piece) / 2
			continue
		}
		if err != nil {
			return "", err
		}
		notes, rest = shorten(next, room*bytesPerToken), rest[len(piece):]
	}
	return notes, nil
}

func (s Summarizer) revise(ctx context.Context, notes, piece, order string) (string, error) {
	text := "<conversation>\n" + piece + "\n</conversation>\n\n" + order
	if notes != "" {
		text = "<earlier_notes>\n" + notes + "\n</earlier_notes>\n\n" + text
	}
	question := &llm.Message{Role: llm.User, Blocks: []llm.Block{{Kind: llm.Text, Text: text}}}
	request := llm.Request{SessionID: s.SessionID, System: summaryPrompt, Messages: []*llm.Message{question}}
	reply, err := s.Model.Stream(ctx, request, s.Emit)
	if err != nil {
		return "", err
	}
	s.Spent(reply)
	if notes = strings.TrimSpace(reply.Message.Text()); notes == "" || reply.Finish == llm.Filtered {
		return "", errors.New("the summary came back empty or filtered, so the conversation was left as it is; try again, or set small_model to another model")
	}
	return notes, nil
}

func transcript(messages []*llm.Message) string {
	var text strings.Builder
	for _, message := range messages {
		for _, block := range message.Blocks {
			switch block.Kind {
			case llm.Text:
				fmt.Fprintf(&text, "[%s]\n%s\n\n", message.Role, block.Text)
			case llm.Picture:
				text.WriteString("[user attached an image]\n\n")
			case llm.Call:
				fmt.Fprintf(&text, "[call %s] %s\n", block.Tool, shorten(string(block.Args), quotedToolBytes))
			case llm.Result:
				fmt.Fprintf(&text, "[result of %s]\n%s\n\n", block.Tool, shorten(block.Text, quotedToolBytes))
			}
		}
	}
	return text.String()
}

// head returns up to limit bytes from the start of text, ending at a character's end.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}

// shorten keeps both ends of text: errors and next steps come last.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return head(text, limit/2) + "\n[...]\n" + strings.ToValidUTF8(text[len(text)-limit/2:], "")
}
