// Package access is the tool with which the model asks the user to widen the sandbox.
package access

import (
	"context"
	"encoding/json"

	"kilogo/internal/confine"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

// Sandbox can be widened while it runs.
type Sandbox interface {
	Normalize(kind confine.Kind, target string) (string, error)
	Grant(kind confine.Kind, target string) error
}

type args struct {
	Kind   confine.Kind `json:"kind" enum:"read,write,host"`
	Target string       `json:"target" desc:"The narrowest path, or host[:port], that will do."`
	Reason string       `json:"reason,omitempty"`
}

// Request returns the request_access tool. Its need reads "KIND TARGET", like the flag that grants
// the same.
func Request(box Sandbox) tool.Tool {
	request := tool.New(tool.Spec[args]{
		Name: "request_access",
		Doc:  "Ask the user for a path or host that the sandbox blocked. If they agree, repeat what failed.",
		Needs: func(a args) ([]policy.Access, error) {
			return []policy.Access{policy.Widen(string(a.Kind) + " " + a.Target)}, nil
		},
		Run: func(_ context.Context, a args) (tool.Result, error) {
			granted := string(a.Kind) + " " + a.Target
			return tool.Result{Text: "Granted for this session: " + granted, Title: granted}, box.Grant(a.Kind, a.Target)
		},
	})
	// The target is resolved once, so that what the user is shown is what they grant, wherever a
	// link leads and however it changes meanwhile.
	prepare := request.Prepare
	request.Prepare = func(raw json.RawMessage) (tool.Invocation, error) {
		var a args
		invocation, err := prepare(raw)
		if err != nil || json.Unmarshal(raw, &a) != nil {
			return invocation, err
		}
		if a.Target, err = box.Normalize(a.Kind, a.Target); err != nil {
			return tool.Invocation{}, err
		}
		resolved, _ := json.Marshal(a) // strings always encode
		return prepare(resolved)
	}
	return request
}
