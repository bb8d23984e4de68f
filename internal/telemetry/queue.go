package telemetry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"kilogo/internal/atomicfile"
	"kilogo/internal/config"
	"kilogo/internal/rest"
)

// maxQueued bounds what piles up while the server cannot be reached, and so also one request.
const maxQueued = 500

// Queue keeps a turn's event on disk until a later turn sends it, while that waits for its model.
// So nothing ever waits for the server.
type Queue struct {
	cfg      *config.Config
	endpoint string
	dir      string
}

// Open returns nil unless the user has opted in.
func Open(cfg *config.Config) (*Queue, error) {
	settings := cfg.Telemetry
	if !settings.Enabled || forbidden(cfg.Getenv) {
		return nil, nil
	}
	host, ok := rest.ParseURL(settings.Host)
	if !ok || settings.APIKey == "" {
		return nil, errors.New("no usage is counted: set telemetry.host to your PostHog server's URL and telemetry.api_key to its project key, or telemetry.enabled to false")
	}
	const format = "1"
	return &Queue{cfg: cfg, endpoint: host.JoinPath("batch/").String(), dir: filepath.Join(cfg.Dirs.Data, "telemetry", format)}, nil
}

// forbidden reads the two variables. Neither can switch counting on.
func forbidden(getenv func(string) string) bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(getenv("DO_NOT_TRACK"))) ||
		!slices.Contains([]string{"", "all"}, getenv("KILO_TELEMETRY_LEVEL"))
}

// Put queues the event of a turn that has ended with turnErr.
func (q *Queue) Put(turn *Turn, version string, turnErr error) error {
	installation, err := q.installation()
	if err != nil {
		return err
	}
	// The server knows an event that it gets twice by this id, and file names sort by age.
	id, err := uuid.NewV7()
	if err != nil {
		return err
	}
	event, err := json.Marshal(map[string]any{
		"event": "kilogo turn", "uuid": id, "distinct_id": installation,
		"timestamp": time.Now().UTC().Format(time.RFC3339), "properties": turn.properties(version, turnErr),
	})
	if err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(q.dir, id.String()+".json"), event); err != nil {
		return err
	}
	queued := q.queued()
	return remove(queued[:max(0, len(queued)-maxQueued)])
}

// installation returns a random id, which is made at first use.
func (q *Queue) installation() (uuid.UUID, error) {
	path := filepath.Join(q.dir, "id")
	stored, _ := os.ReadFile(path) // whatever is wrong with it, a new one will do
	if id, err := uuid.ParseBytes(stored); err == nil {
		return id, nil
	}
	id := uuid.New()
	return id, atomicfile.Write(path, []byte(id.String()))
}

// queued returns the events' files, oldest first.
func (q *Queue) queued() (paths []string) {
	entries, _ := os.ReadDir(q.dir) // Put reports a folder that cannot be used
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			paths = append(paths, filepath.Join(q.dir, entry.Name()))
		}
	}
	return paths
}

// Send delivers the queued events. Unless the server accepts them, they stay.
func (q *Queue) Send(ctx context.Context) error {
	paths := q.queued()
	var batch []json.RawMessage
	for _, path := range paths {
		// Another process may have just sent it.
		if event, err := os.ReadFile(path); err == nil && json.Valid(event) {
			batch = append(batch, event)
		}
	}
	if len(batch) > 0 {
		client := rest.NewQuietClient(q.cfg.Getenv)
		defer client.CloseIdleConnections()
		call := rest.Call{Method: http.MethodPost, URL: q.endpoint, Body: map[string]any{"api_key": q.cfg.Telemetry.APIKey, "batch": batch}}
		if err := call.Do(ctx, client, new([]byte)); err != nil {
			return fmt.Errorf("usage counts were not sent, and are kept for the next turn; check telemetry.host and telemetry.api_key: %w", err)
		}
	}
	return remove(paths)
}

func remove(paths []string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
