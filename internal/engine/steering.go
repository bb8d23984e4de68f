package engine

import "context"

// Steer implements api.Engine.
func (e *Engine) Steer(sessionID, text string) bool {
	l, err := e.session(sessionID)
	if err != nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.steered {
		l.steering = append(l.steering, text)
	}
	return l.steered
}

// Abort implements api.Engine.
func (e *Engine) Abort(sessionID string) {
	if l, err := e.session(sessionID); err == nil {
		l.interrupt()
	}
}

func (l *live) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.abort != nil {
		l.abort()
	}
}

// setAbort returns false if the session is being closed, which waits for every turn that has the floor first.
func (l *live) setAbort(abort context.CancelFunc) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.abort = abort
	return !l.closing
}

// steer adds what the user has sent since the last step. When the turn is ending and nothing came,
// it closes the way in the same breath, so that no message can fall between two turns.
func (t *turn) steer(ctx context.Context, ending bool) (added bool, err error) {
	t.mu.Lock()
	texts := t.steering
	t.steering, t.steered = nil, !ending || len(texts) > 0
	t.mu.Unlock()
	if t.parent == nil && (!ending || len(texts) > 0) {
		if err := t.engine.reviewOf(t.id).Tell(t.talk.Tell); err != nil {
			t.warn("the model may not know what you rejected: " + err.Error())
		}
	}
	for _, text := range texts {
		if err := t.talk.Steer(t.steeringText(ctx, text)); err != nil {
			return false, err
		}
	}
	return len(texts) > 0, nil
}
