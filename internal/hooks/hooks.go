// Package hooks runs the user's commands around tool calls, on a prompt and on stop.
package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kilogo/internal/config"
	"kilogo/internal/policy"
	"kilogo/internal/workspace"
)

const (
	defaultTimeout = time.Minute
	refusalCode    = 2
)

// Event is what a hook gets on its standard input.
type Event struct {
	On        config.HookEvent `json:"event"`
	Session   string           `json:"session"`
	Agent     string           `json:"agent"`
	Directory string           `json:"directory"`

	Tool   string          `json:"tool,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	Files  []string        `json:"files,omitempty"` // that the call reads or changes
	Output string          `json:"output,omitempty"`
	Failed bool            `json:"failed,omitempty"`

	Prompt string `json:"prompt,omitempty"`
	Answer string `json:"answer,omitempty"`
	// Refusals counts the times that a hook has refused to let this turn stop.
	Refusals int `json:"refusals,omitempty"`
}

// Set is the hooks of one turn.
type Set struct {
	Hooks map[string]config.Hook
	Run   func(context.Context, workspace.Program) (workspace.Exit, error)
	Warn  func(string)
}

// Matching returns the names of the hooks for an event, in the order in which they run.
func (s Set) Matching(on config.HookEvent, tool string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Hooks)), func(name string) bool {
		hook := s.Hooks[name]
		fits := func(pattern string) bool {
			// Some models get apply_patch in place of edit, and must not slip past a hook for that.
			pattern = strings.ToLower(pattern)
			return policy.Match(pattern, strings.ToLower(tool)) || tool == "apply_patch" && (pattern == "edit" || pattern == "write") ||
				tool == "background_process" && pattern == "bash"
		}
		return hook.Disabled || hook.On != on || tool != "" && len(hook.Tools) > 0 && !slices.ContainsFunc(hook.Tools, fits)
	})
}

// Fire runs the hooks for event until one refuses, which is the error. It returns the context that
// they add. A hook that stands before an action refuses also by failing.
func (s Set) Fire(ctx context.Context, event Event) (added string, refusal error) {
	var notes []string
	for _, name := range s.Matching(event.On, event.Tool) {
		exit, err := s.run(ctx, s.Hooks[name], event)
		said := cmp.Or(exit.Stderr, exit.Stdout, "it gave no reason")
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err == nil && exit.Code == refusalCode:
			return "", fmt.Errorf("the hook %s refuses: %s", name, said)
		case err == nil && exit.Code != 0:
			err = fmt.Errorf("exit code %d: %s", exit.Code, said)
		case err == nil && exit.Stdout != "":
			notes = append(notes, fmt.Sprintf("The hook %s says: %s", name, exit.Stdout))
		}
		if err != nil {
			err = fmt.Errorf("the hook %s failed: %w", name, err)
			if event.On == config.OnPrompt {
				return "", err
			}
			if s.Warn(err.Error()); event.On == config.BeforeTool {
				return "", err
			}
		}
	}
	return strings.Join(notes, "\n"), nil
}

func (s Set) run(ctx context.Context, hook config.Hook, event Event) (workspace.Exit, error) {
	var input strings.Builder
	encoder := json.NewEncoder(&input)
	encoder.SetEscapeHTML(false) // a hook may look for > or && with grep
	if err := encoder.Encode(event); err != nil {
		return workspace.Exit{}, err
	}
	timeout := cmp.Or(time.Duration(hook.Timeout)*time.Millisecond, defaultTimeout)
	return s.Run(ctx, workspace.Program{Line: hook.Command, Input: []byte(input.String()), Timeout: timeout})
}
