package engine

import (
	"errors"
	"maps"

	"kilogo/internal/api"
	"kilogo/internal/confine"
	"kilogo/internal/confine/record"
)

// mainSandbox returns a session's sandboxes, and the one in which its current agent's commands run.
func (e *Engine) mainSandbox(sessionID string) (*sandboxes, *confine.Sandbox, error) {
	l, err := e.session(sessionID)
	if err != nil {
		return nil, nil, err
	}
	if site := l.site.Load(); site != nil && site.commands.Load() != nil {
		return site.sandboxes, site.commands.Load(), nil
	}
	boxes := l.ownSandboxes(l.switched(e.view.Load()).cfg)
	return boxes, boxes.get(false), nil
}

// Sandbox implements api.Sandboxes.
func (e *Engine) Sandbox(sessionID string) (api.Sandbox, error) {
	boxes, box, err := e.mainSandbox(sessionID)
	if err != nil {
		return api.Sandbox{}, err
	}
	cfg := boxes.options.Config
	status, problem := box.Status()
	state := api.Sandbox{
		Mode: string(status.Mode), Network: string(cfg.Sandbox.Network),
		Hosts: status.Hosts, Writable: status.Writable, Readable: status.Readable,
	}
	if problem != nil {
		state.Problem = problem.Error()
	}
	boxes.mu.Lock()
	state.Forwards = maps.Clone(boxes.forwards)
	boxes.mu.Unlock()
	entries, err := record.Read(confine.LogDir(cfg), sessionID)
	for _, entry := range entries {
		state.Log = append(state.Log, api.SandboxEvent{Time: entry.Time.UnixMilli(), Kind: string(entry.Kind), Target: entry.Target, Detail: entry.Detail})
	}
	if errors.Is(err, record.ErrNone) {
		err = nil
	}
	return state, err
}

// Grant implements api.Sandboxes.
func (e *Engine) Grant(sessionID, kind, target string) error {
	boxes, box, err := e.mainSandbox(sessionID)
	if err == nil {
		target, err = box.Normalize(confine.Kind(kind), target)
	}
	if err != nil {
		return err
	}
	return boxes.Grant(confine.Kind(kind), target)
}

// Forward implements api.Sandboxes.
func (e *Engine) Forward(sessionID string, port int) (string, error) {
	boxes, box, err := e.mainSandbox(sessionID)
	if err != nil {
		return "", err
	}
	return boxes.forward(box, port)
}

func (s *sandboxes) forward(box *confine.Sandbox, port int) (url string, err error) {
	if url, err = box.Forward(port); err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.forwards[port] = url
	}
	return url, err
}
