// Package migrate brings over what Kilo has stored, and changes none of it.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"kilogo/internal/config"
	"kilogo/internal/session"
	"kilogo/internal/transcript"
)

// Status is what became of an Item.
type Status int

// The statuses.
const (
	Carried Status = iota
	Present        // kilogo had it already
	LeftOut        // kilogo has no place for it
	Failed         // it could not be read or stored
)

// Item is one thing that was found.
type Item struct {
	Kind   string // "session", "profile", ...
	Name   string
	Status Status
	Why    string // for LeftOut and Failed
}

// Options say what to carry, and where to.
type Options struct {
	Config *config.Config
	Store  *session.Store
	DryRun bool
	// Paths are databases of Kilo 7, and storage folders and settings exports of Kilo 5. With none,
	// Run looks in the usual places.
	Paths []string
	// Source is told of each place before it is read, and Found of each thing in it.
	Source func(description string)
	Found  func(Item)
}

type migration struct {
	Options
	ctx context.Context
	// claimed holds the settings made in this run, which Config does not know.
	claimed map[string]bool
	denied  []string // deniedCommands so far
}

// Run carries over all that it can. One thing's failure does not keep it from the next.
func Run(ctx context.Context, options Options) error {
	m := &migration{Options: options, ctx: ctx, claimed: map[string]bool{}, denied: slices.Clone(options.Config.DeniedCommands)}
	paths := m.Paths
	if len(paths) == 0 {
		paths = Sources(m.Config)
	}
	for _, path := range paths {
		if err := m.carry(path); err != nil {
			m.report("source", path, Failed, "%v", err)
		}
	}
	return m.Store.Index(0)
}

// Sources returns those of the usual places that hold data of Kilo's.
func Sources(cfg *config.Config) []string {
	return append(kiloDatabases(cfg), extensionFolders(cfg)...)
}

func (m *migration) carry(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		m.Source("Kilo 5's storage, " + path)
		return m.extension(path)
	case info.Mode().IsRegular() && isDatabase(path):
		m.Source("Kilo 7's database, " + path)
		return m.database(path)
	}
	m.Source("Kilo 5's settings export, " + path)
	return m.settingsExport(path)
}

func (m *migration) report(kind, name string, status Status, why string, args ...any) {
	m.Found(Item{Kind: kind, Name: name, Status: status, Why: fmt.Sprintf(why, args...)})
}

// session stores one session, unless reading it has failed with err.
func (m *migration) session(name string, archive session.Archive, err error) {
	var outcome session.Outcome
	if err == nil {
		err = transcript.Check(archive)
	}
	if err == nil {
		outcome, err = m.Store.Import(archive, m.DryRun)
	}
	switch {
	case errors.Is(err, session.ErrDiverged):
		m.report("session", name, LeftOut, "%v", err)
	case err != nil:
		m.report("session", name, Failed, "%v", err)
	case outcome == session.Unchanged:
		m.report("session", name, Present, "")
	default:
		m.report("session", name, Carried, "")
	}
}

func (m *migration) checkpoints(path string) {
	if exists(path) {
		m.report("checkpoints", "of these sessions", LeftOut, "only Kilo can undo the file changes of their turns")
	}
}

// readJSON reads a file that need not exist.
func readJSON(path string, into any) (found bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	defer file.Close()
	if err := transcript.ReadJSON(file, into); err != nil {
		return true, fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return true, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
