package engine

import (
	"context"
	"testing"
	"testing/synctest"

	"kilogo/internal/api"
)

func TestReleaseDoesNotRunTheTurnsThatWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &Engine{live: map[string]*live{}}
		l := e.newLive(api.Session{ID: "ses_1"})
		e.live[l.id] = l
		endTurn, _ := l.take(context.Background())
		waiting, released := make(chan error), make(chan error)
		go func() { waiting <- e.Prompt(t.Context(), l.id, api.Prompt{Text: "next"}) }()
		synctest.Wait()
		go func() { released <- e.Release(l.id) }()
		synctest.Wait()
		endTurn()
		if err := <-waiting; err == nil || api.AsError(err).Name != api.AbortedError {
			t.Errorf("the waiting turn ended with %v", err)
		}
		if err := <-released; err != nil {
			t.Error(err)
		}
	})
}
