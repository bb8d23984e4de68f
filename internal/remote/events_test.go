package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"kilogo/internal/api"
)

type serverFunc func(*http.Request) (*http.Response, error)

func (f serverFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestConnectionThatFailsAllNightBacksOff(t *testing.T) {
	const greeting = `data: {"payload":{"id":"evt_1","type":"server.connected","properties":{}}}` + "\n\n"
	for name, refuses := range map[string]bool{"refused": true, "accepted and dropped": false} {
		synctest.Test(t, func(t *testing.T) {
			var attempts, notices atomic.Int32
			c := &Client{base: "http://server.example.org", turns: map[string]*turn{}}
			c.life, c.end = context.WithCancel(t.Context())
			defer c.end()
			c.http = &http.Client{Transport: serverFunc(func(request *http.Request) (*http.Response, error) {
				if request.Method == http.MethodPost {
					return &http.Response{StatusCode: http.StatusNoContent}, nil
				}
				if attempts.Add(1) > 1 && refuses {
					return nil, errors.New("connection refused")
				}
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(greeting))}, nil
			})}
			c.Subscribe(func(api.Event) { notices.Add(1) })
			if err := c.startFollowing(); err != nil {
				t.Fatal(err)
			}
			for range 2 {
				if err := c.Prompt(t.Context(), "ses_a", api.Prompt{Text: "go"}); err == nil || !strings.Contains(err.Error(), "open session ses_a again") {
					t.Errorf("%s: the turn ended with %v", name, err)
				}
			}
			const night = 12 * time.Hour
			time.Sleep(night)
			if due := int32(night / longestPause); attempts.Load() < due || attempts.Load() > due+15 || notices.Load() != 1 {
				t.Errorf("%s: %d attempts and %d notices", name, attempts.Load(), notices.Load())
			}
		})
	}
}
