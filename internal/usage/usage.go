// Package usage adds up the tokens, cost and tool calls of stored sessions.
package usage

import (
	"errors"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/session"
)

// Total is what some replies of a model used.
type Total struct {
	Replies int        `json:"replies"`
	Cost    float64    `json:"cost"`
	Tokens  api.Tokens `json:"tokens"`
}

// Report is what some sessions used.
type Report struct {
	Sessions int `json:"sessions"`
	Messages int `json:"messages"`
	Total
	MedianTokens int              `json:"medianTokensPerSession"`
	First        int64            `json:"first"` // the time of the earliest message
	Last         int64            `json:"last"`
	Models       map[string]Total `json:"models"`
	Tools        map[string]int   `json:"tools"`
}

// Sum adds up the messages of sessions from the time since on. Those that were undone count, as they
// were paid for; a fork's copies do not. With an error, the report leaves out the sessions it names.
func Sum(store *session.Store, sessions []api.Session, since int64) (Report, error) {
	report := Report{Models: map[string]Total{}, Tools: map[string]int{}}
	var sizes []int
	var failures []error
	for _, info := range sessions {
		tokens, messages := report.Tokens.Total, report.Messages
		err := store.Visit(info.ID, func(message api.Message) {
			if !message.Info.Copied && message.Info.Time.Created >= since {
				report.add(message)
			}
		})
		if report.Messages > messages {
			sizes = append(sizes, report.Tokens.Total-tokens)
		} else if err != nil && !errors.Is(err, session.ErrNotFound) { // deleted meanwhile
			failures = append(failures, err)
		}
	}
	if report.Sessions = len(sizes); len(sizes) > 0 {
		slices.Sort(sizes)
		report.MedianTokens = (sizes[(len(sizes)-1)/2] + sizes[len(sizes)/2]) / 2
	}
	return report, errors.Join(failures...)
}

func (r *Report) add(message api.Message) {
	info := message.Info
	if r.Messages++; r.Messages == 1 || info.Time.Created < r.First {
		r.First = info.Time.Created
	}
	r.Last = max(r.Last, info.Time.Created)
	if info.Role != api.Assistant {
		return
	}
	model := strings.TrimPrefix(info.ProviderID+"/"+info.ModelID, "/")
	r.Total, r.Models[model] = r.plus(message), r.Models[model].plus(message)
	for _, part := range message.Parts {
		if part.Type == api.ToolPart {
			r.Tools[part.Tool]++
		}
	}
}

func (t Total) plus(reply api.Message) Total {
	t.Replies++
	t.Cost += Cost(reply)
	if used := reply.Info.Tokens; used != nil {
		t.Tokens.Input += used.Input
		t.Tokens.Output += used.Output
		t.Tokens.Reasoning += used.Reasoning
		t.Tokens.Cache.Read += used.Cache.Read
		t.Tokens.Cache.Write += used.Cache.Write
		t.Tokens.Total += used.Input + used.Output + used.Reasoning + used.Cache.Read + used.Cache.Write
	}
	return t
}

// Cost returns what a message's own requests cost. Its heading may include its subagents', whose
// sessions count theirs.
func Cost(message api.Message) float64 {
	cost, itemized := 0.0, false
	for _, part := range message.Parts {
		if part.Type == api.StepFinishPart && part.Cost != nil {
			cost, itemized = cost+*part.Cost, true
		}
	}
	if !itemized && message.Info.Cost != nil {
		return *message.Info.Cost
	}
	return cost
}
