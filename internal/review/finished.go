package review

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint"
	"kilogo/internal/checkpoint/tree"
)

// Session is the review of what one session has changed.
type Session struct {
	ID          string
	Checkpoints *checkpoint.Store
	// Quotable reports whether a note to the model may quote a file, and Mask takes secrets out of it.
	Quotable func(fileName string) bool
	Mask     func(string) string
}

// standing is the review as it is now. Its sheets and trails go together.
type standing struct {
	sheets []sheet
	trails []*trail
	latest int // the index of the last verdict that is in force, or -1
}

// Review returns what is undecided in one file, or with "" in all.
func (s Session) Review(fileName string) (api.Review, error) {
	only, covered := "", true
	if fileName != "" {
		only, covered = s.Checkpoints.Path(fileName)
	}
	l, err := readLedger(s.ledgerFile())
	if err != nil || !covered {
		return api.Review{}, err
	}
	now, err := s.replay(l, only)
	review := show(now.sheets)
	review.CanUndo = now.latest >= 0
	return review, err
}

func (s Session) ledgerFile() string { return s.Checkpoints.ReviewFile(s.ID) }

// records returns the agent's turns that are not undone, and the ids of all checkpoints that are.
func (s Session) records() (turns []*checkpoint.Record, undone set, err error) {
	saved, err := s.Checkpoints.Turns()
	undone = set{}
	for _, info := range saved {
		if info.Session != s.ID {
			continue
		}
		record, err := s.Checkpoints.Read(info.ID)
		if err != nil {
			return nil, nil, err
		}
		if undone[info.ID] = record.Undone(); !record.Undone() && !info.Review {
			turns = append(turns, record)
		}
	}
	return turns, undone, err
}

func (s Session) replay(l ledger, only string) (standing, error) {
	now := standing{latest: -1}
	turns, undone, err := s.records()
	if err != nil || len(turns) == 0 {
		return now, err
	}
	accepted, rejected := set{}, map[string][]string{}
	for i, v := range l.Verdicts {
		if !undone[v.Checkpoint] {
			now.latest = i
			maps.Copy(accepted, setOf(v.Accepted))
			for after, parts := range v.Rejected {
				rejected[after] = append(rejected[after], parts...)
			}
		}
	}
	contents, err := s.Checkpoints.Contents()
	if err != nil {
		return now, err
	}
	defer contents.Close()
	trails := map[string]*trail{}
	for _, turn := range turns {
		files := set{}
		for _, edit := range turn.Files() {
			files[edit.Path] = only == "" || edit.Path == only
		}
		for i, change := range turn.Changes {
			if !files[change.Path] || change.Unsure || !restorable(change.Before) || !restorable(change.After) || change.Before.SameContent(change.After) {
				continue
			}
			if trails[change.Path] == nil {
				trails[change.Path] = &trail{path: change.Path, contents: contents}
			}
			name := fmt.Sprint(turn.ID, "/", i)
			trails[change.Path].follow(name, change, accepted)
			trails[change.Path].reject(setOf(rejected[name]))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(trails)) {
		t := trails[path]
		if t.whole == nil && len(t.hunks) == 0 {
			continue
		}
		// What cannot be read, or has become a folder, cannot be taken back either.
		if current, err := contents.Current(path); err == nil && restorable(current) {
			t.move(current, nil)
			if sheet, undecided := t.sheet(s.Checkpoints.FileName(path)); undecided {
				now.sheets, now.trails = append(now.sheets, sheet), append(now.trails, t)
			}
		}
	}
	return now, nil
}

func restorable(state tree.State) bool { return state.Kind == tree.Absent || state.HasBlob() }

// Decide records a verdict, and takes what it rejects out of the files, all or nothing.
func (s Session) Decide(given api.Verdict) error {
	if len(given.Accept)+len(given.Reject) == 0 {
		return api.Errorf(fs.ErrInvalid, "give the id of a file or hunk to accept or reject")
	}
	return updateLedger(s.ledgerFile(), func(l *ledger) error {
		now, err := s.replay(*l, "")
		if err == nil {
			err = checkCurrent(now.sheets, slices.Concat(given.Accept, given.Reject))
		}
		if err != nil {
			return err
		}
		v, accept, reject := verdict{Rejected: map[string][]string{}}, setOf(given.Accept), setOf(given.Reject)
		var revisions []checkpoint.Revision
		note := "The user rejected these changes of yours, so they are no longer in the files. " +
			"Do not make them again unless asked, and read such a file before you edit it."
		for i, sheet := range now.sheets {
			accepted, parts := sheet.named(accept), sheet.named(reject)
			rejected := setOf(parts)
			switch v.Accepted = append(v.Accepted, accepted...); {
			case len(parts) == 0:
				continue
			case rejected.holds(hunk{parts: accepted}):
				return api.Errorf(fs.ErrInvalid, "a hunk of %s is both accepted and rejected; name it once", sheet.Name)
			case !given.Force && slices.ContainsFunc(sheet.hunks, func(h hunk) bool { return h.edited && rejected.holds(h) }):
				return api.Errorf(api.ErrOutdated, "nothing was changed, as those lines of %s were edited after the agent's change; "+
					"reject with force to lose that edit too", sheet.Name)
			}
			v.Rejected[now.trails[i].last] = parts
			revisions = append(revisions, now.trails[i].revision(rejected))
			note += "\n" + s.describe(sheet, rejected, len(note))
		}
		if len(revisions) > 0 {
			v.Checkpoint, err = s.Checkpoints.Revise(s.ID, revisions)
			l.Untold = append(l.Untold, note)
		}
		l.Verdicts = append(l.Verdicts, v)
		return err
	})
}

// describe tells the model of a rejection, in a note that has used so many bytes.
func (s Session) describe(sheet sheet, rejected set, used int) string {
	if sheet.Status != status(true, true) || sheet.Binary || used > 4*maxNoteBytes || !s.Quotable(sheet.Path) {
		return fmt.Sprintf("%s, which you had %s", sheet.Name, sheet.Status)
	}
	return rejection(sheet.Name, sheet.without(rejected.holds).text(), sheet.After, s.Mask)
}

// Undecide takes the last verdict back. It fails if a file that this would restore has changed since.
func (s Session) Undecide() error {
	return updateLedger(s.ledgerFile(), func(l *ledger) error {
		now, err := s.replay(*l, "")
		if err != nil {
			return err
		} else if now.latest < 0 {
			return api.Errorf(fs.ErrNotExist, "this session's review has no verdict to take back")
		}
		id := l.Verdicts[now.latest].Checkpoint
		if l.Verdicts = slices.Delete(l.Verdicts, now.latest, now.latest+1); id == "" {
			return nil
		}
		record, err := s.Checkpoints.Read(id)
		if err != nil {
			return err
		}
		var revisions []checkpoint.Revision
		var names []string
		for _, edit := range record.Files() {
			revisions, names = append(revisions, checkpoint.Revision{Path: edit.Path, From: edit.After, To: edit.Before}), append(names, edit.Path)
		}
		l.Untold = append(l.Untold, "The user took their last rejection back, so those changes of yours are again in "+strings.Join(names, ", ")+".")
		_, err = s.Checkpoints.Revise(s.ID, revisions)
		return err
	})
}

// Tell passes on what the model has not heard of the user's verdicts, if there is anything.
func (s Session) Tell(tell func(note string) error) error {
	// A ledger that cannot be read fails the review, and should not fail the turn too.
	if l, _ := readLedger(s.ledgerFile()); len(l.Untold) == 0 {
		return nil
	}
	return updateLedger(s.ledgerFile(), func(l *ledger) error {
		note := strings.Join(l.Untold, "\n\n")
		l.Untold = nil
		return tell(note)
	})
}
