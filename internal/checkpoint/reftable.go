package checkpoint

import (
	"path"
	"slices"
	"strings"

	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/gitdata"
)

// In a reftable all refs share a few files, which git merges and deletes as it goes. So they can go
// back only as a whole, and only while every table of that time is at hand.

// stack is the refs of a git folder, and the last transaction from before some changes.
type stack struct {
	refs   map[string]gitdata.Ref
	before uint64
}

func stackOf(dir string, changes []tree.Change, read func(string) string) (s stack) {
	s.refs = gitdata.ReadRefs(func(rel string) []byte { return []byte(read(dir + "/" + rel)) })
	existed := map[string]bool{}
	for table := range strings.FieldsSeq(read(dir + "/" + gitdata.TableList)) {
		existed[table] = true
	}
	for _, c := range changes {
		if folder, table := path.Split(c.Path); folder == dir+"/reftable/" {
			existed[table] = c.Before.Kind != tree.Absent
		}
	}
	for table, did := range existed {
		if did {
			s.before = max(s.before, gitdata.LastUpdate(table))
		}
	}
	return s
}

func (s stack) moved(ref string) bool { return s.refs[ref].Update > s.before }

// claimTables claims all changes to the tables of dir if another checkout has had a hand in them.
func (s *sifting) claimTables(dir string, work *activity) {
	if s.changeOf(dir+"/"+gitdata.TableList) == nil || !s.movedTables(dir, work) {
		return
	}
	s.claim(dir + "/" + gitdata.TableList)
	for name := range s.positions {
		if strings.HasPrefix(name, dir+"/reftable/") {
			s.theirs[name] = true
		}
	}
}

func (s *sifting) movedTables(dir string, work *activity) bool {
	checkouts := work.checkouts
	// The main checkout keeps its HEAD in the shared tables, so no file of its own need have changed.
	if s.foreign(s.checkoutOf(dir + "/HEAD")) {
		checkouts = append(checkouts, dir)
	}
	if len(checkouts) == 0 {
		return false
	}
	shared := stackOf(dir, s.changes, s.read)
	if work.fetched || len(work.checkouts) > 0 && shared.moved("refs/stash") {
		return true
	}
	ownBranch := stackOf(s.ownDir, s.changes, s.read).refs["HEAD"].Target // a bare repository's HEAD may name it too
	return slices.ContainsFunc(checkouts, func(checkout string) bool {
		own := shared
		if checkout != dir {
			own = stackOf(checkout, s.changes, s.read)
		}
		branch := own.refs["HEAD"].Target
		return own.moved("HEAD") || branch != ownBranch && shared.moved(branch)
	})
}

// restoredRefs returns the refs that the steps would give the git folder whose list of tables is list,
// as far as they can be read.
func (p *planner) restoredRefs(list string, steps []step) map[string]gitdata.Ref {
	wanted := map[string]tree.State{}
	for _, s := range steps {
		wanted[s.Path] = s.Before
	}
	return gitdata.ReadRefs(func(rel string) (data []byte) {
		name := strings.TrimSuffix(list, gitdata.TableList) + rel
		state, known := wanted[name]
		if !known {
			state, known = p.assumed[name]
		}
		if !known {
			data, _ = p.cursor.ReadFile(name, maxRefsSize)
		} else if state.Size <= maxRefsSize {
			data, _ = p.contents.Read(name, state)
		}
		return data
	})
}

// lostTables reports whether a list that comes back would name a table that does not. Git could then
// read no ref at all.
func (p *planner) lostTables(steps []step) bool {
	comesBack := map[string]bool{}
	for _, s := range steps {
		comesBack[s.Path] = s.Before.Kind == tree.File
	}
	for _, s := range steps {
		if !restoresTables(s) {
			continue
		}
		list, _ := p.contents.Read(s.Path, s.Before) // its loss is reported with its step
		for table := range strings.FieldsSeq(string(list)) {
			if name := path.Dir(s.Path) + "/" + table; !comesBack[name] && !p.exists(name) {
				return true
			}
		}
	}
	return false
}

func restoresTables(s step) bool {
	return strings.HasSuffix(s.Path, "/"+gitdata.TableList) && !s.settled() && s.Before.Size <= maxRefsSize
}
