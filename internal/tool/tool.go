// Package tool turns typed functions into tools that a model can call, and runs their calls.
package tool

import (
	"context"
	"encoding/json"
	"reflect"

	"kilogo/internal/llm"
	"kilogo/internal/policy"
)

// Spec defines a tool whose arguments are the struct A. A field's `json` tag names the parameter
// (required unless omitempty), `desc` describes it, and `enum` lists its values, comma-separated.
type Spec[A any] struct {
	Name string
	Doc  string
	// Needs declares all that the call touches. An error refuses the arguments.
	Needs func(A) ([]policy.Access, error)
	Run   func(context.Context, A) (Result, error)
}

// Result is the outcome of a call that ran.
type Result struct {
	Text     string // for the model
	Images   []llm.Image
	Title    string         // one line for the user
	Metadata map[string]any // for front ends, under Kilo's names: "diff", "exit", "truncated"
}

// Tool is a Spec with its argument type erased.
type Tool struct {
	llm.ToolSpec
	// Prepare checks the model's arguments. It has no effect.
	Prepare func(args json.RawMessage) (Invocation, error)
}

// Invocation is a call that waits for permission.
type Invocation struct {
	Needs []policy.Access
	Run   func(context.Context) (Result, error)
}

// New returns the tool that spec defines.
func New[A any](spec Spec[A]) Tool {
	params := schemaOf(reflect.TypeFor[A]())
	return Tool{
		ToolSpec: llm.ToolSpec{Name: spec.Name, Doc: spec.Doc, Schema: params.encode()},
		Prepare: func(raw json.RawMessage) (Invocation, error) {
			var args A
			if err := params.decode(raw, &args); err != nil {
				return Invocation{}, err
			}
			needs, err := spec.Needs(args)
			run := func(ctx context.Context) (Result, error) { return spec.Run(ctx, args) }
			return Invocation{Needs: needs, Run: run}, err
		},
	}
}
