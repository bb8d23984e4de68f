// Package question has the tools with which the model asks the user to decide.
package question

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

// Inquire returns the user's answers to each item, or nil if they gave none.
type Inquire func(context.Context, []api.QuestionItem) [][]string

var errDismissed = &tool.Refusal{Message: "the user dismissed the question", Halts: true}

type askArgs struct {
	Questions []api.QuestionItem `json:"questions"`
}

// Ask returns the question tool.
func Ask(inquire Inquire) tool.Tool {
	return tool.New(tool.Spec[askArgs]{
		Name: "question",
		Doc:  "Ask the user, when a choice is theirs and you cannot go on without it. They can also answer in their own words.",
		Needs: func(a askArgs) ([]policy.Access, error) {
			if len(a.Questions) == 0 {
				return nil, errors.New("questions is empty")
			}
			return []policy.Access{{Permission: "question", Subject: "*"}}, nil
		},
		Run: func(ctx context.Context, a askArgs) (tool.Result, error) {
			answers := inquire(ctx, a.Questions)
			if answers == nil {
				return tool.Result{}, errDismissed
			}
			var text strings.Builder
			for i, item := range a.Questions {
				fmt.Fprintf(&text, "%s\nThe user answers: %s\n", item.Question, strings.Join(answers[i], "; "))
			}
			return tool.Result{Text: text.String(), Title: a.Questions[0].Question, Metadata: map[string]any{"answers": answers}}, nil
		},
	})
}

type exitArgs struct {
	Path string `json:"path,omitempty" desc:"The plan's file, if you wrote one"`
}

// ExitPlan returns the tool that puts a plan to the user, and calls approved if they accept it.
// It is offered to every agent, so that a change of agent keeps the cache.
func ExitPlan(planning bool, inquire Inquire, approved func()) tool.Tool {
	const yes, no = "Carry it out", "Keep planning"
	return tool.New(tool.Spec[exitArgs]{
		Name: "plan_exit",
		Doc:  "For the plan agent only: after you have shown your plan, ask the user to approve it.",
		Needs: func(exitArgs) ([]policy.Access, error) {
			if !planning {
				return nil, errors.New("you are not the plan agent, so there is nothing to approve; go on with the task")
			}
			return []policy.Access{{Permission: "plan_exit", Subject: "*"}}, nil
		},
		Run: func(ctx context.Context, a exitArgs) (tool.Result, error) {
			item := api.QuestionItem{Header: "Plan", Question: "Carry out this plan?", Options: []api.QuestionOption{
				{Label: yes, Description: "Hand over to the code agent"}, {Label: no, Description: "Change nothing yet"},
			}}
			if a.Path != "" {
				item.Question = "Carry out the plan in " + a.Path + "?"
			}
			answers := inquire(ctx, []api.QuestionItem{item})
			if answers == nil {
				return tool.Result{}, errDismissed
			}
			if answer := strings.Join(answers[0], "; "); answer != yes {
				return tool.Result{Text: "Not approved. The user answers: " + answer, Title: "not approved"}, nil
			}
			approved()
			return tool.Result{Text: "The user approved the plan.", Title: "approved"}, nil
		},
	})
}
