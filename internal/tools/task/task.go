// Package task is the tool with which the model hands work to a subagent.
package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

// Order is the work for one subagent.
type Order struct {
	Description string `json:"description" desc:"A few words for the user"`
	Prompt      string `json:"prompt"`
	Agent       string `json:"subagent_type"`
	TaskID      string `json:"task_id,omitempty" desc:"To go on with an earlier task"`
}

// Agent is a kind of subagent on offer.
type Agent struct{ Name, Description string }

const doc = "Hand work to a subagent with a context of its own, and get its report. It sees only your prompt, so say all it needs. " +
	"Tasks in one reply run at once: give them separate files. Types:"

// Tool returns the task tool. delegate returns the id of the subagent's session as soon as it has
// one, also with an error.
func Tool(agents []Agent, delegate func(context.Context, Order) (id, report string, err error)) tool.Tool {
	text := doc
	for _, agent := range agents {
		text += fmt.Sprintf("\n- %s: %.200s", agent.Name, agent.Description)
	}
	return tool.New(tool.Spec[Order]{
		Name: "task",
		Doc:  text,
		Needs: func(order Order) ([]policy.Access, error) {
			if !slices.ContainsFunc(agents, func(agent Agent) bool { return agent.Name == order.Agent }) {
				return nil, fmt.Errorf("there is no subagent_type %q; the tool's description lists them", order.Agent)
			}
			if strings.TrimSpace(order.Prompt) == "" {
				return nil, errors.New("prompt is empty; say what the subagent should do")
			}
			return []policy.Access{policy.Delegate(order.Agent)}, nil
		},
		Run: func(ctx context.Context, order Order) (tool.Result, error) {
			id, report, err := delegate(ctx, order)
			if err != nil && id != "" {
				err = fmt.Errorf("the subagent did not finish (task_id: %s): %w", id, err)
			}
			return tool.Result{
				Text: fmt.Sprintf("task_id: %s\n\n%s", id, report), Title: order.Description, Metadata: map[string]any{"sessionId": id},
			}, err
		},
	})
}
