// Package tool turns typed functions into tools that a model can call, and runs their calls.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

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

// RawObject is a parameter that takes any JSON object.
type RawObject json.RawMessage

// UnmarshalJSON implements json.Unmarshaler.
func (o *RawObject) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return errors.New("not an object")
	}
	*o = slices.Clone(data)
	return nil
}

// New returns the tool that spec defines.
func New[A any](spec Spec[A]) Tool {
	return Forward(spec.Name, spec.Doc, func(args A) (Invocation, error) {
		needs, err := spec.Needs(args)
		run := func(ctx context.Context) (Result, error) { return spec.Run(ctx, args) }
		return Invocation{Needs: needs, Run: run}, err
	})
}

// Forward returns a tool whose needs and effect come from one look at its arguments, which are
// described as for a Spec.
func Forward[A any](name, doc string, prepare func(A) (Invocation, error)) Tool {
	params := schemaOf(reflect.TypeFor[A]())
	return Tool{
		ToolSpec: llm.ToolSpec{Name: name, Doc: doc, Schema: params.encode()},
		Prepare: func(raw json.RawMessage) (Invocation, error) {
			var args A
			if err := params.decode(raw, &args); err != nil {
				return Invocation{}, err
			}
			return prepare(args)
		},
	}
}
