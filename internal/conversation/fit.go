package conversation

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"kilogo/internal/api"
	"kilogo/internal/compact"
	"kilogo/internal/llm"
)

// maxSummaryInput bounds one request for a summary, in tokens, where the window is larger or unknown.
const maxSummaryInput = 100_000

// maxStarved bounds the steps in a row whose results reach the model only through a summary.
const maxStarved = 3

// limit returns how many tokens a request to model may hold.
func (t *Turn) limit(model llm.Info) int {
	limit := math.MaxInt32
	if model.Context > 0 {
		limit = t.inputOf(model.Context, model)
	}
	return min(limit, cmp.Or(t.learnedLimits[model.Ref()], limit))
}

func (t *Turn) inputOf(window int, model llm.Info) int {
	limit := window - min(max(cmp.Or(model.MaxOutput, window/4), t.Compaction.Reserved), window/2)
	if percent := t.Compaction.ThresholdPercent; percent > 0 {
		limit = min(limit, int(float64(window)*percent/100))
	}
	return limit
}

// Admit refuses a request that is far too long for the model. Once stored, it would have to be
// summarized, at the user's cost, before the session could go on.
func (s Setup) Admit(parts []api.Part) error {
	fixed, request := compact.Fixed(s.System, s.Tools), compact.Estimate(userMessage(parts)...)
	// The estimate errs high. Unless it is far over, the server has the last word.
	if s.Info.Context > 0 && (fixed+request)*2/3 > s.Info.Context {
		return s.cannotFit(fixed, request, fmt.Sprintf("its window has %d", s.Info.Context))
	}
	return nil
}

// fit shortens the history if the next request would be too long.
func (t *Turn) fit(ctx context.Context) error {
	if t.window.Tokens(t.fixed) <= t.limit(t.Info) {
		return nil
	}
	_, err := t.shorten(ctx)
	return err
}

// shrinkAfter shortens the history after the server found it too long.
func (t *Turn) shrinkAfter(ctx context.Context, overflow *llm.Error) error {
	limit := min(t.limit(t.Info), t.window.Tokens(t.fixed)) * 4 / 5
	if overflow.Window > 0 {
		limit = min(limit, t.inputOf(overflow.Window, t.Info))
	}
	t.learnedLimits[t.Info.Ref()] = max(limit, 1)
	shortened, err := t.shorten(ctx)
	switch {
	case err != nil || shortened:
		return err
	case !t.Compaction.Auto:
		return api.NewError(api.OverflowError, overflow.Message+"; compaction.auto is off, so run `kilogo run --continue /compact`")
	}
	// The fault lies with this request, which says nothing of the next one.
	delete(t.learnedLimits, t.Info.Ref())
	return t.cannotFit(t.fixed, t.window.Floor(0), "the server says: "+overflow.Message)
}

func (s Setup) cannotFit(fixed, request int, evidence string) error {
	return api.NewError(api.OverflowError, fmt.Sprintf(
		"the request cannot fit %s even with no history: instructions and tools take about %d tokens and your message about %d, and %s. Shorten the message or AGENTS.md, or use a model with a larger window",
		s.Info.Ref(), fixed, request, evidence))
}

func (t *Turn) shorten(ctx context.Context) (shortened bool, err error) {
	before, enough := t.window.ClearPoint(t.limit(t.Info) - t.fixed)
	if t.Compaction.Prune && (enough || !t.Compaction.Auto) {
		estimated := t.window.Size()
		if t.clear(before); t.window.Size() < estimated {
			return true, nil
		}
	}
	if !t.Compaction.Auto {
		return false, nil
	}
	return t.summarize(ctx, true, "")
}

// Compact replaces the history by a summary now. focus says what the summary should dwell on.
func (t *Turn) Compact(ctx context.Context, focus string) error {
	shortened, err := t.summarize(ctx, false, focus)
	if err != nil {
		return t.report(ctx, err)
	}
	if !shortened {
		t.notify(false, "There is nothing to compact yet.")
	}
	return nil
}

func (t *Turn) summarize(ctx context.Context, auto bool, focus string) (shortened bool, err error) {
	room := t.limit(t.Info) - t.window.Floor(t.fixed)
	tail := min(cmp.Or(t.Compaction.PreserveRecentTokens, room/4), room/2, t.window.Size()/2)
	unseen := t.window.Unseen()
	if unseen <= room*2/3 { // the summary takes a quarter
		tail = max(tail, unseen)
	}
	old, tailStart := t.window.FoldPoint(tail, t.Compaction.TailTurns)
	if len(old) == 0 {
		return false, nil
	}
	if unseen > 0 && tailStart == "" {
		if t.starved++; t.starved == maxStarved {
			return false, api.NewError(api.OverflowError, fmt.Sprintf(
				"%s has no room to work: beside instructions, tools and your message, about %d tokens are free, and the results of its last %d steps did not fit. Shorten the message or AGENTS.md, or use a model with a larger window",
				t.Info.Ref(), max(room, 0), maxStarved))
		}
	}
	t.notify(false, fmt.Sprintf("Summarizing the conversation, which has grown to about %d tokens.", t.window.Tokens(t.fixed)))
	marker := api.Message{Info: t.heading(api.User)}
	marker.Info.Model = &api.ModelRef{ProviderID: t.Info.Provider, ModelID: t.Info.ID}
	marker.Parts = []api.Part{owned(api.Part{Type: api.CompactionPart, Auto: &auto, TailStartID: tailStart}, marker.Info)}
	answer := t.newStep(t.Info)
	answer.Info.Summary, answer.Info.ParentID = true, marker.Info.ID
	const smallestSummary = 200
	write := func(model llm.Model, info llm.Info) (string, error) {
		return compact.Summarizer{
			Model: model, SessionID: marker.Info.SessionID, Emit: t.relayRetry, Spent: answer.charge,
			Limit: min(t.limit(info), maxSummaryInput), Room: max(room/4, smallestSummary),
		}.Summarize(ctx, old, focus)
	}
	summary := ""
	model, info, err := t.OpenSummarizer(ctx)
	if err == nil {
		summary, err = write(model, info)
	}
	if err != nil && ctx.Err() == nil && info.Ref() != t.Info.Ref() {
		t.notify(true, fmt.Sprintf("%s writes the summary, because the model for summaries failed: %v", t.Info.Ref(), err))
		summary, err = write(t.Model, t.Info)
	}
	t.spent += *answer.Info.Cost
	if err != nil {
		return false, err
	}
	answer.addProse(api.Part{Type: api.TextPart, Text: summary})
	answer.Info.Time.Completed = api.Now()
	// A kill between the two leaves a marker with no summary, which changes nothing.
	if err := t.add(marker); err != nil {
		return false, err
	}
	return true, t.add(answer.Message)
}
