// Package record keeps each session's list of hosts, grants and denials.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Kind is what happened.
type Kind string

// The kinds.
const (
	Reached Kind = "reached" // a host
	Refused Kind = "refused" // a host or a path
	Granted Kind = "granted"
	Held    Kind = "held" // a change to a protected file
)

const (
	version     = 1
	extension   = ".jsonl"
	maxEntries  = 10_000 // in one run
	maxSessions = 200    // for one project
)

// Entry is one line of a log.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Kind    Kind      `json:"kind"`
	Target  string    `json:"target"`
	Detail  string    `json:"detail,omitempty"`
}

// Log appends to a session's log. It makes no file until there is something to say.
type Log struct {
	path string

	mu   sync.Mutex
	seen map[Entry]bool
}

// New returns the log of a session, in a project's folder of logs.
func New(dir, session string) *Log {
	return &Log{path: file(dir, session), seen: map[Entry]bool{}}
}

func file(dir, session string) string { return filepath.Join(dir, url.QueryEscape(session)+extension) }

// Add records an event and reports whether it is new. One download makes many connections, so an
// event that repeats is recorded once.
func (l *Log) Add(kind Kind, target, detail string) (isNew bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := Entry{Version: version, Kind: kind, Target: target, Detail: detail}
	// A flood of refusals must not push out the hosts that were reached.
	if l.seen[entry] || kind == Refused && len(l.seen) >= maxEntries {
		return false, nil
	}
	if l.seen[entry] = true; len(l.seen) == 1 {
		prune(filepath.Dir(l.path))
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return true, err
	}
	out, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return true, err
	}
	entry.Time = time.Now()
	return true, errors.Join(json.NewEncoder(out).Encode(entry), out.Close())
}

func prune(dir string) {
	sessions := Sessions(dir)
	for _, session := range sessions[min(len(sessions), maxSessions-1):] { // the new one makes it full
		_ = Remove(dir, session) // the next session tries again
	}
}

// Remove deletes a session's log, if it has one.
func Remove(dir, session string) error { return os.RemoveAll(file(dir, session)) }

// Sessions returns the sessions that have a log, the latest first.
func Sessions(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var sessions []string
	written := map[string]time.Time{}
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), extension)
		session, nameErr := url.QueryUnescape(name)
		if info, err := entry.Info(); isLog && nameErr == nil && err == nil {
			sessions, written[session] = append(sessions, session), info.ModTime()
		}
	}
	slices.SortFunc(sessions, func(a, b string) int { return written[b].Compare(written[a]) })
	return sessions
}

// ErrNone is about a session that has no log.
var ErrNone = errors.New("no sandbox log in this project")

// Read returns a session's log. A line that a crash cut short is left out.
func Read(dir, session string) ([]Entry, error) {
	text, err := os.ReadFile(file(dir, session))
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("session %q has %w: it is unknown, or it reached, was granted and was refused nothing", session, ErrNone)
	}
	var entries []Entry
	for line := range strings.Lines(string(text)) {
		var entry Entry
		if json.Unmarshal([]byte(line), &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries, err
}
