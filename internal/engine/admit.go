package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

// admit decides on a tool call, and asks the user if the rules say so.
func (t *turn) admit(ctx context.Context, needs []policy.Access) error {
	t.recording()
	decision := t.rules.decide(needs...)
	if decision.Action == policy.Allow {
		return nil
	}
	call := tool.CallOf(ctx)
	approval := api.Approval{
		Permission: decision.Parts[0].Permission, Reason: decision.Parts[0].Reason, NeedsPerson: decision.NeedsPerson,
		CallID: call.CallID, Tool: call.Tool, Input: call.Args,
	}
	var reasons []string
	for _, part := range decision.Parts {
		reasons = append(reasons, part.String())
		approval.Patterns = append(approval.Patterns, part.Subject)
	}
	if decision.Action == policy.Deny {
		return fmt.Errorf("denied by the permission rules: %s. Do not try to get around this", strings.Join(reasons, "; "))
	}
	for _, rule := range decision.Always {
		approval.Always = append(approval.Always, rule.Permission+" "+rule.Pattern)
	}
	defer t.offerForReview(call)()
	switch t.approve(ctx, approval) {
	case api.Once:
	case api.Always:
		t.remember(decision.Always)
	default:
		return t.refusal(needs, decision, reasons)
	}
	return nil
}

// mayRun decides on the programs that accompany edits, and that a repository can supply or configure.
// Where no sandbox holds them, they need approval as a command would, but only once in a session.
func (t *turn) mayRun(ctx context.Context, need policy.Access, ask bool) bool {
	if action := t.rules.decide(need).Action; action != policy.Ask || confine.Enforced(t.cfg) {
		return action != policy.Deny
	}
	consents := &t.here.sandboxes.consents
	if given, asked := consents.Load(need); asked || !ask {
		return given == true
	}
	// The question is not about the call, whose edit a front end would otherwise show.
	err := t.admit(tool.Apart(ctx), []policy.Access{need})
	if ctx.Err() == nil {
		if consents.Store(need, err == nil); err != nil {
			t.warn(fmt.Sprintf("%s stays off in this session: %v", need.Permission, err))
		}
	}
	return err == nil
}

func (t *turn) refusal(needs []policy.Access, decision policy.Decision, reasons []string) error {
	// The task may be possible without it, so a refused widening leaves the model free to go on.
	if subject := needs[0].Subject; needs[0] == policy.Widen(subject) {
		return &tool.Refusal{Message: "access was not granted. The user can grant it by running again with --allow-" + subject}
	}
	message := "not approved: " + strings.Join(reasons, "; ")
	if !t.engine.attended && decision.NeedsPerson {
		message += ". To approve it, run with --interactive"
	} else if !t.engine.attended {
		message += ". To approve it, run with --auto or --interactive, or add a permission rule"
	}
	return &tool.Refusal{Message: message, Halts: !t.cfg.Experimental.ContinueLoopOnDeny}
}

// remember makes an answer of "always" hold: now, for this agent's later turns, and in the user's
// configuration.
func (t *turn) remember(allowed []policy.Rule) {
	for _, each := range slices.Concat(t.rules.policies, t.rules.bequest[:1]) {
		each.Remember(allowed...)
	}
	t.engine.approvals.add(t.role.Name, allowed)
	for _, rule := range allowed {
		if _, err := config.Set(t.cfg.Dirs, []string{"permission", rule.Permission, rule.Pattern}, string(rule.Action)); err != nil {
			t.warn(fmt.Sprintf("%s holds for this run only, because it could not be saved: %v", rule, err))
		}
	}
}

// approvals are kept by agent, so that what one was allowed does not lift another's denial.
type approvals struct {
	mu      sync.Mutex
	byAgent map[string][]policy.Rule
}

func (a *approvals) add(agent string, allowed []policy.Rule) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byAgent == nil {
		a.byAgent = map[string][]policy.Rule{}
	}
	a.byAgent[agent] = slices.Concat(a.byAgent[agent], allowed)
}

func (a *approvals) of(agent string) []policy.Rule {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byAgent[agent]
}
