// Package telemetry counts what a turn used, for a user who has named a PostHog server to get the counts.
//
// No text from a user, a project or a model can get into an event: it holds numbers and fixed words.
package telemetry

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"time"

	"kilogo/internal/llm"
)

// builtinTools are counted by name. Any other name may be a private server's, or made up by the model.
const builtinTools = `read edit apply_patch write grep glob bash background_process request_access task todowrite question
	plan_exit skill find_tools call_tool webfetch websearch browser semantic_search outline lsp generate_image`

// Turn gathers the counts of one turn.
type Turn struct {
	start    time.Time
	subagent bool
	counts   map[string]int
}

// Begin starts the count.
func Begin(subagent bool) *Turn {
	return &Turn{start: time.Now(), subagent: subagent, counts: map[string]int{}}
}

// Add counts one reply of the model.
func (t *Turn) Add(reply llm.Reply) {
	t.counts["steps"]++
	t.counts["input_tokens"] += reply.Usage.Input + reply.Usage.CacheWrite
	t.counts["cached_tokens"] += reply.Usage.CacheRead
	t.counts["output_tokens"] += reply.Usage.Output + reply.Usage.Reasoning
	for _, call := range reply.Message.Calls() {
		name := "other"
		if slices.Contains(strings.Fields(builtinTools), call.Tool) {
			name = call.Tool
		}
		t.counts["calls_"+name]++
	}
}

func (t *Turn) properties(version string, err error) map[string]any {
	outcome := "done"
	if errors.Is(err, context.Canceled) {
		outcome = "interrupted"
	} else if err != nil {
		outcome = "failed"
	}
	properties := map[string]any{
		"version": version, "os": runtime.GOOS, "arch": runtime.GOARCH,
		"subagent": t.subagent, "outcome": outcome, "seconds": int(time.Since(t.start).Seconds()),
		"$process_person_profile": false, "$geoip_disable": true,
	}
	for name, count := range t.counts {
		properties[name] = count
	}
	return properties
}
