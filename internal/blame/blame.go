// Package blame works out from a workspace's checkpoints which lines the agent wrote.
package blame

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"kilogo/internal/checkpoint"
	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/gitdata"
)

// Line is a line of a file.
type Line struct {
	Number int
	Text   string
	Turn   *checkpoint.Info // nil unless the agent wrote it
}

// version is content that a checkpoint saw. It counts from where it was seen first, so a file that
// is moved, or comes back through an undo or a checkout, keeps its authors.
type version struct {
	path   string
	state  tree.State
	parent *version
	turn   *checkpoint.Info // who made it from its parent, if the agent did
}

type sighting struct {
	*version
	time time.Time
}

// Ledger holds every version of every file that the agent has changed.
type Ledger struct {
	contents *checkpoint.Contents
	versions map[blob.ID]*version
	byPath   map[string][]sighting
	tooLarge map[string]bool
}

// Load reads a workspace's checkpoints. The caller closes the Ledger.
func Load(store *checkpoint.Store) (*Ledger, error) {
	turns, err := store.Turns()
	if err != nil {
		return nil, err
	}
	contents, err := store.Contents()
	if err != nil {
		return nil, err
	}
	l := &Ledger{contents, map[blob.ID]*version{}, map[string][]sighting{}, map[string]bool{}}
	for _, info := range turns {
		record, err := store.Read(info.ID)
		if err != nil {
			l.Close()
			return nil, err
		}
		l.add(record, &info)
	}
	return l, nil
}

// Close releases the store.
func (l *Ledger) Close() { l.contents.Close() }

// TooLarge returns the files that the reports so far could not follow, as a version of theirs is
// over [checkpoint.MaxTextSize].
func (l *Ledger) TooLarge() []string { return slices.Sorted(maps.Keys(l.tooLarge)) }

func (l *Ledger) add(record *checkpoint.Record, turn *checkpoint.Info) {
	changes := slices.DeleteFunc(slices.Clone(record.Changes), func(c checkpoint.Change) bool {
		_, _, inGit := record.GitDir(c.Path)
		return inGit
	})
	// What the turn found goes first: a move is a creation and a deletion, in either order.
	found := map[string]bool{}
	for _, c := range changes {
		if !found[c.Path] {
			found[c.Path] = true
			l.see(c.Path, c.Before, l.latest(c.Path, turn.Started), nil, turn.Started)
		}
	}
	checkedOut := l.checkedOut(record)
	for _, c := range changes {
		before := l.see(c.Path, c.Before, l.latest(c.Path, turn.Started), nil, turn.Started)
		author := turn
		if c.Unsure || turn.Review || !c.ByTool && checkedOut[c.After.ID] {
			author = nil
		}
		l.see(c.Path, c.After, before, author, turn.Started)
	}
}

func (l *Ledger) see(path string, state tree.State, parent *version, author *checkpoint.Info, when time.Time) *version {
	if state.Kind != tree.File || !state.HasBlob() {
		return nil
	}
	v := l.versions[state.ID]
	if v == nil {
		v = &version{path, state, parent, author}
		l.versions[state.ID] = v
	}
	l.byPath[path] = append(l.byPath[path], sighting{v, when})
	return v
}

func (l *Ledger) latest(path string, until time.Time) *version {
	for _, s := range slices.Backward(l.byPath[path]) {
		if !s.time.After(until) {
			return s.version
		}
	}
	return nil
}

// checkedOut returns the content that a turn's commands took from git, by a checkout, merge or clone.
// Such content is staged, but unlike after `git add` it has no new object, unless there was a fetch.
func (l *Ledger) checkedOut(record *checkpoint.Record) map[blob.ID]bool {
	staged, added, fetched := map[blob.ID]bool{}, map[blob.ID]bool{}, false
	for _, c := range record.Changes {
		_, rel, inGit := record.GitDir(c.Path)
		if !inGit || !c.After.HasBlob() {
			continue
		}
		var id blob.ID
		switch dir, name := path.Split(rel); {
		case gitdata.RoleOf(rel) == gitdata.Index:
			data, _ := l.contents.Read(c.Path, c.After) // one that is lost stages nothing
			_, _ = gitdata.ReadIndex(data, func(s gitdata.Staged) { staged[blob.ID(s.Object)] = true })
		case name == "FETCH_HEAD" || strings.Contains(dir, "refs/remotes/") && name == "HEAD":
			fetched = true
		case id.UnmarshalText([]byte(path.Base(dir)+name)) == nil:
			added[id] = true
		}
	}
	maps.DeleteFunc(staged, func(id blob.ID, _ bool) bool { return added[id] && !fetched })
	return staged
}

// lines returns the lines of text, which is what path held at some time.
func (l *Ledger) lines(path, text string, at time.Time) []Line {
	v := l.versions[blob.Sum([]byte(text))]
	if v == nil {
		v = l.latest(path, at)
	}
	var chain []*version
	for ; v != nil; v = v.parent {
		chain = append(chain, v)
	}
	var lines []Line
	known := true
	for _, v := range slices.Backward(chain) {
		text, ok := l.contents.Text(v.path, v.state)
		switch {
		case v.state.Size > checkpoint.MaxTextSize:
			l.tooLarge[v.path] = true
		case ok && known:
			lines = carry(lines, text, v.turn)
		case ok:
			lines = carry(lines, text, nil) // without the version before it, its author's part is unknown
		}
		known = ok
	}
	return carry(lines, text, nil)
}

// carry returns the lines of text. Those that before has keep their author, and the rest are author's.
func carry(before []Line, text string, author *checkpoint.Info) []Line {
	earlier := make([]string, len(before))
	for i, line := range before {
		earlier[i] = line.Text
	}
	texts := splitLines(text)
	lines := make([]Line, len(texts))
	for i, origin := range match(earlier, texts) {
		if lines[i] = (Line{i + 1, texts[i], author}); origin >= 0 {
			lines[i].Turn = before[origin].Turn
		}
	}
	return lines
}
