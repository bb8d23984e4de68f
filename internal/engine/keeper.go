package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"kilogo/internal/api"
	"kilogo/internal/confine"
	"kilogo/internal/policy"
	"kilogo/internal/session"
	"kilogo/internal/transcript"
)

var _ api.Folder = (*Engine)(nil)

// Session implements api.Keeper.
func (e *Engine) Session(sessionID string) (api.Session, error) {
	info, err := e.store.Get(sessionID)
	if l, closed := e.session(sessionID); closed == nil && errors.Is(err, session.ErrNotFound) {
		return l.opened, nil
	}
	return info, err
}

// Keep implements api.Keeper.
func (e *Engine) Keep(sessionID string) error {
	_, err := e.store.Get(sessionID)
	if l, closed := e.session(sessionID); closed == nil && errors.Is(err, session.ErrNotFound) {
		return l.keep()
	}
	return err
}

// Idle implements api.Keeper.
func (e *Engine) Idle(sessionID string) bool {
	l, err := e.session(sessionID)
	return err != nil || len(l.floor) == 0 && l.sandboxSwitch.Load() == nil && l.boxes.Load().idle()
}

func (s *sandboxes) idle() bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, box := range s.started {
		if box.Ready() == nil && !box.Idle() {
			return false
		}
	}
	return true
}

// Terms implements api.Keeper.
func (e *Engine) Terms(sessionID string) (api.Terms, error) {
	terms, err := e.store.Terms(sessionID)
	if errors.Is(err, session.ErrNotFound) {
		return terms, nil // it has no message yet
	}
	return terms, err
}

// SetTerms implements api.Keeper.
func (e *Engine) SetTerms(sessionID string, terms api.Terms) error {
	if err := e.Keep(sessionID); err != nil {
		return err
	}
	return e.store.SetTerms(sessionID, terms)
}

// applyTerms adds what was settled for the whole session to a turn's request and view.
func (t *turn) applyTerms() (err error) {
	if t.view = t.switched(t.view); t.log == nil || t.parent != nil {
		return nil
	}
	if t.terms, err = t.engine.Terms(t.id); err != nil || t.lastRequest().ID != "" {
		return err
	}
	t.request.Agent = cmp.Or(t.request.Agent, t.terms.Agent)
	if model := t.terms.Model; model != nil && t.request.Model == "" {
		t.request.Model, t.request.Variant = model.ProviderID+"/"+model.ID, cmp.Or(t.request.Variant, model.Variant)
	}
	return nil
}

// narrow adds the rules of the session and of the request. Each set is a policy of its own, so that
// an allow in one cannot lift a deny in another.
func (t *turn) narrow(r *rules) {
	for _, set := range [][]api.Rule{t.terms.Permission, t.request.Rules} {
		if len(set) == 0 {
			continue
		}
		var limits []policy.Rule
		for _, rule := range set {
			limits = append(limits, policy.Rule{Permission: rule.Permission, Pattern: rule.Pattern, Action: policy.Action(rule.Action)})
		}
		added := []*policy.Policy{t.policy(t.role.Name, limits, t.here.Resolve)}
		r.policies, r.bequest, r.offering = slices.Concat(r.policies, added), slices.Concat(r.bequest, added), slices.Concat(r.offering, added)
		if !added[0].Offers("edit") {
			r.filesReadOnly, r.commandsReadOnly = true, true
		}
	}
}

// switched returns v with the sandbox as the user has switched it for this session.
func (l *live) switched(v *view) *view {
	enabled := l.sandboxSwitch.Load()
	if enabled == nil || v.cfg.Sandbox.Locked.Enabled {
		return v
	}
	changed, cfg := *v, *v.cfg
	cfg.Sandbox.Enabled, changed.cfg = *enabled, &cfg
	return &changed
}

// ToggleSandbox implements api.Keeper.
func (e *Engine) ToggleSandbox(sessionID string) error {
	l, err := e.session(sessionID)
	if err != nil {
		return err
	}
	current, err := e.refresh()
	if err != nil {
		return err
	}
	if current.cfg.Sandbox.Locked.Enabled {
		return errors.New("an administrator's configuration fixes sandbox.enabled")
	}
	if err := l.takeUnlessInTurn(); err != nil {
		return err
	}
	defer l.release()
	enabled := new(!l.switched(current).cfg.Sandbox.Enabled)
	if *enabled == current.cfg.Sandbox.Enabled {
		enabled = nil
	}
	l.sandboxSwitch.Store(enabled)
	return errors.Join(l.site.Swap(nil).closeBrowser(), l.boxes.Swap(nil).close())
}

// Support implements api.Keeper.
func (e *Engine) Support(sessionID string) api.SandboxSupport {
	current := e.view.Load()
	if l, closed := e.session(sessionID); closed == nil {
		current = l.switched(current)
	}
	trial := *current.cfg
	trial.Sandbox.Enabled = true
	support := api.SandboxSupport{Enabled: confine.Enforced(current.cfg)}
	if !confine.Enforced(&trial) {
		support.Reason = "this system has no sandbox"
		return support
	}
	box := confine.Start(confine.Options{Config: &trial, ReadOnly: true})
	err := errors.Join(box.Ready(), box.Close())
	if support.Available = err == nil; err != nil {
		support.Reason = err.Error()
	}
	return support
}

// Export implements api.Keeper.
func (e *Engine) Export(sessionID, format string) (string, error) {
	loaded, err := transcript.Load(e.store, sessionID)
	if err != nil {
		return "", err
	}
	loaded.Mask(e.masker)
	switch format {
	case "md":
		return loaded.Markdown()
	case "html":
		return loaded.HTML()
	}
	return "", fmt.Errorf("there is no format %q; use md or html", format)
}
