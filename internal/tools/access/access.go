// Package access is the tool with which the model asks the user to widen the sandbox.
package access

import (
	"context"

	"kilogo/internal/confine"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

type args struct {
	Kind   confine.Kind `json:"kind" enum:"read,write,host"`
	Target string       `json:"target" desc:"The narrowest path, or host[:port], that will do."`
	Reason string       `json:"reason,omitempty"`
}

// Request returns the request_access tool. Its need reads "KIND TARGET", like the flag that grants
// the same.
func Request(normalize func(confine.Kind, string) (string, error), grant func(confine.Kind, string) error) tool.Tool {
	const doc = "Ask the user for a path or host that the sandbox blocked. If they agree, repeat what failed."
	return tool.Forward("request_access", doc, func(a args) (tool.Invocation, error) {
		// The target is resolved once, so that what the user is shown is what they grant, wherever a
		// link leads and however it changes meanwhile.
		target, err := normalize(a.Kind, a.Target)
		wanted := string(a.Kind) + " " + target
		run := func(context.Context) (tool.Result, error) {
			return tool.Result{Text: "Granted for this session: " + wanted, Title: wanted}, grant(a.Kind, target)
		}
		return tool.Invocation{Needs: []policy.Access{policy.Widen(wanted)}, Run: run}, err
	})
}
