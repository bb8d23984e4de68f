package compact

import (
	"slices"

	"kilogo/internal/llm"
)

// ClearPoint returns the id to pass to Clear, if that alone brings the messages well under room
// tokens. A small gain is not worth the lost cache, as the next one would follow at once.
func (w *Window) ClearPoint(room int) (id string, enough bool) {
	if len(w.items) == 0 {
		return "", false
	}
	// The model has not yet seen the last results, so they always stay.
	start := min(w.tailStart(room/4, len(w.items)), len(w.items)-1)
	tokens := Estimate(w.before(0)...)
	for i, item := range w.items {
		if i < start {
			item.Messages = cleared(item.Messages)
		}
		tokens += Estimate(item.Messages...)
	}
	return w.items[start].ID, tokens <= room*3/5
}

// FoldPoint splits the conversation for Fold: it returns the messages to summarize, and the id
// that starts a tail of at most tokens tokens and turns requests. The id is empty for no tail.
// There are no messages if the only thing to fold is a request that would stay anyway.
func (w *Window) FoldPoint(tokens, turns int) (old []*llm.Message, tailStart string) {
	start := w.tailStart(tokens, turns)
	if !w.foldable(start) {
		start = len(w.items)
	}
	if !w.foldable(start) {
		return nil, ""
	}
	if start < len(w.items) {
		tailStart = w.items[start].ID
	}
	return w.before(start), tailStart
}

func (w *Window) foldable(count int) bool {
	replaced := w.request != nil && slices.ContainsFunc(w.items, func(item Item) bool { return item.Request })
	return replaced || count > 1 || count == 1 && (!w.items[0].Request || len(w.items) > 1 && w.items[1].Request)
}

func (w *Window) tailStart(tokens, turns int) int {
	start := len(w.items)
	for ; start > 0 && turns > 0; start-- {
		item := w.items[start-1]
		if tokens -= Estimate(item.Messages...); tokens < 0 {
			break
		}
		if item.Request {
			turns--
		}
	}
	return start
}
