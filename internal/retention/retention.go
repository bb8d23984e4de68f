// Package retention deletes sessions, on request or by age, with all that other packages keep of them.
package retention

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/confine/record"
	"kilogo/internal/session"
)

const (
	// A short run leaves its entries to a later one, or to the next search, which indexes this many in a few milliseconds.
	indexSlack = 200
	// expiryBudget bounds how long one Tidy goes on deleting. The next goes on from there.
	expiryBudget = 250 * time.Millisecond
)

// Delete erases sessions and their subagents' sessions: messages, search index, checkpoints, sandbox
// logs and saved output. It passes over one with session.ErrBusy while any process, this one too,
// holds its Log.
func Delete(cfg *config.Config, store *session.Store, ids ...string) error {
	var failures []error
	for _, id := range ids {
		if err := store.Delete(id, forgetter(cfg)); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) < len(ids) {
		if err := errors.Join(store.Rebuild(), store.Scrub()); err != nil {
			failures = append(failures, fmt.Errorf("deleted, but fragments may remain in the files: %w", err))
		}
	}
	return errors.Join(failures...)
}

func forgetter(cfg *config.Config) func(string, []string) error {
	return func(id string, roots []string) error {
		err := checkpoint.Forget(cfg.Dirs.Data, id)
		for _, root := range roots {
			err = errors.Join(err, record.Remove(confine.LogDir(&config.Config{Dirs: cfg.Dirs, Root: root}), id))
		}
		return err
	}
}

// Tidy does the upkeep that belongs after a turn: it feeds the search index, sweeps what killed
// runs left, and deletes old sessions if the user has turned retention on. Its error is a warning.
func Tidy(cfg *config.Config, store *session.Store) error {
	err := errors.Join(store.Index(indexSlack), store.SweepOutput())
	if cfg.Retention.Enabled {
		err = errors.Join(err, expire(cfg, store))
	}
	if err != nil {
		return fmt.Errorf("cannot tidy the stored sessions: %w", err)
	}
	return nil
}

func expire(cfg *config.Config, store *session.Store) error {
	started := time.Now()
	const longest = 1_000_000 // days; more would overflow
	cutoff := started.AddDate(0, 0, -min(cfg.Retention.MaxAgeDays, longest)).UnixMilli()
	old, err := store.List(session.Query{Before: cutoff})
	deleted := false
	for _, info := range slices.Backward(old) {
		if time.Since(started) > expiryBudget {
			break
		}
		family, failure := store.Family(info.ID)
		if failure == nil && !slices.ContainsFunc(family, func(s api.Session) bool { return s.Time.Updated >= cutoff }) {
			failure = store.Delete(info.ID, forgetter(cfg))
			deleted = deleted || failure == nil
		}
		if !errors.Is(failure, session.ErrBusy) && !errors.Is(failure, session.ErrNotFound) {
			err = errors.Join(err, failure)
		}
	}
	if deleted {
		err = errors.Join(err, store.Scrub())
	}
	return err
}
