// Package todo is the tool with which the model keeps a to-do list. The list lives in the call
// itself, which compaction preserves.
package todo

import (
	"context"
	"fmt"

	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

type args struct {
	Todos []item `json:"todos"`
}

type item struct {
	Content  string `json:"content"`
	Status   string `json:"status" enum:"pending,in_progress,completed,cancelled"`
	Priority string `json:"priority,omitempty"`
}

// Write returns the todowrite tool.
func Write() tool.Tool {
	return tool.New(tool.Spec[args]{
		Name: "todowrite",
		Doc:  "Replace your to-do list. Keep one for a task of many steps: it outlasts the shortening of a long conversation.",
		Needs: func(args) ([]policy.Access, error) {
			return []policy.Access{{Permission: "todowrite", Subject: "*"}}, nil
		},
		Run: func(_ context.Context, a args) (tool.Result, error) {
			open := 0
			for _, each := range a.Todos {
				if each.Status != "completed" && each.Status != "cancelled" {
					open++
				}
			}
			count := fmt.Sprintf("%d of %d open", open, len(a.Todos))
			return tool.Result{Text: "Noted: " + count + ".", Title: count, Metadata: map[string]any{"todos": a.Todos}}, nil
		},
	})
}
