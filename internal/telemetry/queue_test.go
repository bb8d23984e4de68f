package telemetry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/config"
)

func openQueue(t *testing.T, handle http.HandlerFunc) *Queue {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	cfg := &config.Config{Dirs: config.Dirs{Data: t.TempDir()}}
	cfg.Telemetry = config.Telemetry{Enabled: true, Host: server.URL, APIKey: "phc_dummy"}
	queue, err := Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return queue
}

func TestEventsStayUntilTheServerTakesThem(t *testing.T) {
	type event struct {
		DistinctID string `json:"distinct_id"`
		Properties struct{ Outcome string }
	}
	batches, statuses := make(chan []event, 3), make(chan int, 2)
	statuses <- http.StatusUnauthorized
	statuses <- http.StatusOK
	close(statuses)
	queue := openQueue(t, func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Batch []event }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		batches <- body.Batch
		w.WriteHeader(<-statuses)
	})
	for _, ending := range []error{nil, context.Canceled, errors.New("private")} {
		if err := queue.Put(Begin(false), "1", ending); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(queue.dir, "damaged.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := queue.Send(t.Context()); err == nil || !strings.Contains(err.Error(), "401") {
		t.Fatalf("a refusal gave %v", err)
	}
	if err := errors.Join(queue.Send(t.Context()), queue.Send(t.Context())); err != nil || len(batches) != 2 || len(queue.queued()) > 0 {
		t.Fatalf("%d requests left %v: %v", len(batches), queue.queued(), err)
	}
	refused, taken := <-batches, <-batches
	id := taken[0].DistinctID
	if want := fmt.Sprintf("[{%s {done}} {%[1]s {interrupted}} {%[1]s {failed}}]", id); fmt.Sprint(taken) != want || !slices.Equal(refused, taken) {
		t.Errorf("sent %v and then %v, want %s twice", refused, taken, want)
	}
}

func TestAFullQueueLosesItsOldestEvent(t *testing.T) {
	queue := openQueue(t, nil)
	if err := os.MkdirAll(queue.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for i := range maxQueued {
		if err := os.WriteFile(filepath.Join(queue.dir, fmt.Sprintf("%08d.json", i)), []byte("{}"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	err := queue.Put(Begin(false), "1", nil)
	if queued := queue.queued(); err != nil || len(queued) != maxQueued || filepath.Base(queued[0]) != "00000001.json" {
		t.Errorf("%d events, from %s: %v", len(queued), queued[0], err)
	}
}
