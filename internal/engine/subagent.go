package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"kilogo/internal/agent"
	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/roles"
	"kilogo/internal/session"
	"kilogo/internal/tool"
	"kilogo/internal/tools/task"
)

const (
	maxSubagentsAtOnce  = 32
	maxSubagentsPerTurn = 200
)

// subagents returns the agents to which the turn may hand work.
func (t *turn) subagents() []task.Agent {
	if t.depth >= t.cfg.SubagentDepth {
		return nil
	}
	var agents []task.Agent
	for _, each := range roles.All(t.cfg) {
		needs := []policy.Access{policy.Delegate(each.Name)}
		if each.Subagent() && t.rules.offering[0].Decide(needs).Action != policy.Deny {
			agents = append(agents, task.Agent{Name: each.Name, Description: each.Description})
		}
	}
	return agents
}

// delegate runs a subagent's turn. It has a conversation of its own, and shares the sandboxes, the
// budget and the checkpoint of this one.
func (t *turn) delegate(ctx context.Context, order task.Order) (id, report string, err error) {
	return t.delegateWith(ctx, order, func(*turn) {})
}

func (t *turn) delegateWith(ctx context.Context, order task.Order, adjust func(sub *turn)) (id, report string, err error) {
	root := t
	for root.parent != nil {
		root = root.parent
	}
	defer root.delegating.Add(-1)
	if root.delegating.Add(1) > maxSubagentsAtOnce || root.delegated.Add(1) > maxSubagentsPerTurn {
		return "", "", fmt.Errorf("a turn may run %d subagents, %d at once; do this yourself", maxSubagentsPerTurn, maxSubagentsAtOnce)
	}
	child, err := t.openChild(order)
	if err != nil {
		return "", "", err
	}
	defer func() { err = errors.Join(err, child.site.Load().closeBrowser(), child.log.Close()) }()
	tool.Report(ctx, tool.Result{Title: order.Description, Metadata: map[string]any{"sessionId": child.id}})

	sub := &turn{live: child, view: t.view, parent: t, depth: t.depth + 1, request: api.Prompt{Text: order.Prompt, Agent: order.Agent}}
	adjust(sub)
	err = sub.play(ctx)
	if errors.Is(err, agent.ErrRepeating) {
		err = &tool.Refusal{Message: fmt.Sprintf("subagent %s: %v", order.Agent, err), Halts: true}
	}
	if err != nil {
		return child.id, "", err
	}
	output := clip.NewOutput(t.limits(), t.here.sandboxes.spill)
	_, _ = io.WriteString(output, sub.talk.Answer()) // it reports a failure to save in its text
	report, _ = output.Close()
	return child.id, report, nil
}

func (t *turn) openChild(order task.Order) (*live, error) {
	id := order.TaskID
	if id == "" {
		info := session.New(t.cfg.Dir, t.cfg.Root, t.engine.version)
		info.ParentID, info.Title = t.id, fmt.Sprintf("%s (@%s subagent)", order.Description, order.Agent)
		if err := t.engine.store.Create(info, nil); err != nil {
			return nil, err
		}
		id = info.ID
		t.engine.publish(api.Event{SessionID: id, ParentID: t.id, Session: &info, Created: true})
	}
	child := t.engine.newLive(api.Session{ID: id, ParentID: t.id})
	err := child.load()
	if err == nil && child.log.Session.ParentID != t.id {
		err = errors.Join(session.ErrNotFound, child.log.Close())
	}
	switch {
	case errors.Is(err, session.ErrNotFound):
		return nil, fmt.Errorf("you started no task with task_id %q; leave it out to start one", id)
	case errors.Is(err, session.ErrBusy):
		return nil, fmt.Errorf("task %s is still running", id)
	}
	return child, err
}
