package engine

import (
	"errors"
	"testing"
	"testing/synctest"

	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

func TestATurnThatHasAnnouncedItsEndIsWaitedFor(t *testing.T) {
	for _, anotherBegins := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			l := new(Engine).newLive(api.Session{})
			release, err := l.take(t.Context())
			testenv.Must(t, err)
			l.announce(api.Status{})
			taken := make(chan error)
			go func() { taken <- l.takeUnlessInTurn() }()
			synctest.Wait()
			var want error
			if anotherBegins {
				want = api.ErrInTurn
				l.announce(api.Status{Busy: true})
			} else {
				release()
			}
			if err := <-taken; !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}
