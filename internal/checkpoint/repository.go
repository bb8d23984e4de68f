package checkpoint

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/gitdata"
)

const maxRefsSize = 64 << 20

func (p *planner) roleOf(path string) gitdata.Role {
	if _, rel, inGit := p.cursor.Roots.GitDir(path); inGit {
		return gitdata.RoleOf(rel)
	}
	return gitdata.State
}

// compareSteps puts folders before their content, and objects before the refs that name them.
func (p *planner) compareSteps(a, b step) int {
	rank := func(s step) int {
		switch {
		case s.Before.Kind == tree.Folder:
			return 0
		case p.roleOf(s.Path) == gitdata.Object:
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Path, b.Path))
}

// planRepository chooses among the steps in one git folder. Lost objects always come back, and new
// ones stay, since a later commit may use them. Refs, index and the rest go back together or not at
// all: half of them would be a repository that never was.
func (p *planner) planRepository(dir string, steps []step) []step {
	var always, together, objects []step
	objection, unsure := "", false
	for _, s := range steps {
		role := p.roleOf(s.Path)
		switch {
		case role == gitdata.Index && p.clearIndex(&s):
		case role == gitdata.Object || role == gitdata.Catalog:
			if s.Before.Kind == tree.Absent {
				objects = append(objects, s)
			} else if role == gitdata.Object || s.conflict == "" {
				always = append(always, s)
			}
		case role == gitdata.Lock || role == gitdata.Scratch:
			// A lock that came back would stop git for good.
			if s.conflict == "" && (role == gitdata.Scratch || s.Before.Kind == tree.Absent) {
				together = append(together, s)
			}
		default:
			together = append(together, s)
			if unsure = unsure || s.Unsure && !s.settled(); s.conflict != "" {
				objection = cmp.Or(objection, strings.TrimPrefix(s.Path, dir+"/")+" "+s.conflict)
			}
		}
	}
	together = append(together, p.inRemovedRepositories(objects, together)...)
	if ref := p.packedSince(dir, together); ref != "" {
		p.result.Failed = append(p.result.Failed, Note{dir, "git has since packed " + ref + "; move it back with git"})
		return always
	}
	if !slices.ContainsFunc(together, func(s step) bool { return !s.settled() }) {
		return always
	}
	if objection == "" {
		objection = p.objection(dir, slices.Concat(always, together))
	}
	switch {
	case p.ForceGit && p.lostTables(together):
		p.result.Failed = append(p.result.Failed, Note{dir, "git has since merged the tables that held its refs; move them back with git"})
		return always
	case objection != "":
		p.result.conflict(Note{dir, "the repository has moved on (" + objection + ")"}, p.ForceGit, p.Force || p.SkipConflicts)
		if p.result.GitConflict = true; !p.ForceGit {
			return always
		}
	case unsure && !p.Force && !p.ForceGit:
		p.result.Spared = append(p.result.Spared, Note{dir, unsureReason})
		return always
	}
	return append(always, together...)
}

// packedSince finds a ref that only seems to be as before: its new file is gone, but its value is in packed-refs.
func (p *planner) packedSince(dir string, steps []step) string {
	list := dir + "/packed-refs"
	if slices.ContainsFunc(steps, func(s step) bool { return s.Path == list }) {
		return "" // it goes back too, or is a conflict
	}
	packed := sync.OnceValue(func() gitdata.PackedRefs {
		seen, _ := p.look(list) // what cannot be read holds no ref
		text, _ := p.contents.Read(list, seen.State)
		return gitdata.ParsePackedRefs(string(text))
	})
	for _, s := range steps {
		ref := strings.TrimPrefix(s.Path, dir+"/")
		if strings.HasPrefix(ref, "refs/") && s.Before.Kind == tree.Absent && s.settled() && packed()[ref] != "" && blob.Sum([]byte(packed()[ref]+"\n")) == s.After.ID {
			return ref
		}
	}
	return ""
}

// clearIndex discounts what `git status` did to an index, and reports whether that leaves nothing to do.
func (p *planner) clearIndex(s *step) bool {
	same := func(a, b tree.State) bool { return p.contents.sameIndex(s.Path, a, b) }
	if s.Before.Mode == s.After.Mode && (same(s.Before, s.After) || same(s.Before, s.seen.State)) {
		return true
	}
	if same(s.seen.State, s.After) && !slices.ContainsFunc(s.interjected, func(c [2]tree.State) bool { return !same(c[0], c[1]) }) {
		s.conflict = ""
	}
	return false
}

// removedRepositories returns the git folders that lose their HEAD, and so cease to be one.
func removedRepositories(steps []step) (dirs []string) {
	for _, s := range steps {
		dir, name := path.Split(s.Path)
		if name == "HEAD" && s.Before.Kind == tree.Absent && !strings.Contains(dir, "/logs/") && !strings.Contains(dir, "/refs/") {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (p *planner) inRemovedRepositories(objects, others []step) []step {
	dirs := removedRepositories(others)
	return slices.DeleteFunc(objects, func(s step) bool {
		return !slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(s.Path, dir) })
	})
}

// objection finds how paths that the turn never touched stand against the steps.
func (p *planner) objection(dir string, steps []step) string {
	planned := map[string]step{}
	for _, s := range steps {
		planned[s.Path] = s
	}
	if _, ours := planned[dir+"/index.lock"]; !ours && p.exists(dir+"/index.lock") {
		return "git is at work, or left index.lock behind"
	}
	for _, removed := range removedRepositories(steps) {
		if name := p.foreignFile(path.Clean(removed), planned); name != "" {
			return strings.TrimPrefix(name, dir+"/") + " is new"
		}
	}
	if branch := p.strandedBranch(dir, planned); branch != "" {
		return branch + " is checked out"
	}
	return p.prunedRef(dir, steps)
}

// strandedBranch finds a branch that would be deleted, although a checkout stays on it.
func (p *planner) strandedBranch(dir string, planned map[string]step) string {
	checkouts := []string{dir}
	linked, _ := p.cursor.List(dir + "/worktrees")
	for _, entry := range linked {
		checkouts = append(checkouts, dir+"/worktrees/"+entry.Name())
	}
	_, movesPacked := planned[dir+"/packed-refs"]
	for _, checkout := range checkouts {
		head, _ := p.cursor.ReadFile(checkout+"/HEAD", maxRefsSize)
		branch := branchIn(string(head))
		_, movesHead := planned[checkout+"/HEAD"]
		_, movesOwnLog := planned[checkout+"/logs/HEAD"]
		_, headAssumed := p.assumed[checkout+"/HEAD"]
		if s, ok := planned[dir+"/"+branch]; ok && s.Before.Kind == tree.Absent && !movesHead && !movesOwnLog && !movesPacked && !headAssumed {
			return branch
		}
	}
	return ""
}

func branchIn(head string) string { return strings.TrimSpace(strings.TrimPrefix(head, "ref: ")) }

func (p *planner) exists(path string) bool {
	if state, ok := p.assumed[path]; ok {
		return state.Kind != tree.Absent
	}
	seen, err := p.cursor.Look(path, tree.Hasher{}, 0)
	return err == nil && seen.Kind != tree.Absent
}

// foreignFile returns a file below dir that the plan does not know, and that holds someone's work.
func (p *planner) foreignFile(dir string, planned map[string]step) string {
	entries, _ := p.cursor.List(dir)
	for _, entry := range entries {
		name := dir + "/" + entry.Name()
		if _, goes := planned[dir]; !goes && slices.Contains([]string{"config", "hooks", "worktrees", "commondir"}, entry.Name()) {
			continue // the sandbox keeps these when a command empties a git folder
		} else if entry.IsDir() {
			if found := p.foreignFile(name, planned); found != "" {
				return found
			}
		} else if _, ok := planned[name]; !ok && p.roleOf(name) == gitdata.State && p.exists(name) && !strings.HasPrefix(entry.Name(), ".kilogo") {
			return name
		}
	}
	return ""
}

// prunedRef finds a ref that would come back although git has deleted its object since.
func (p *planner) prunedRef(dir string, steps []step) string {
	restored := map[string]bool{}
	for _, s := range steps {
		restored[s.Path] = s.Before.Kind == tree.File
		if restored[s.Path] && strings.HasPrefix(s.Path, dir+"/objects/pack/") && !s.settled() {
			return "" // the turn did the pruning itself
		}
	}
	if len(p.assumed) > 0 || p.exists(dir+"/objects/info/alternates") {
		return ""
	}
	packs, closeAll := p.packIndexes(dir)
	defer closeAll()
	for _, s := range steps {
		rel := strings.TrimPrefix(s.Path, dir+"/")
		if rel == "packed-refs" && s.Before.Size > maxRefsSize && !s.settled() {
			return fmt.Sprintf("packed-refs is over %d MiB, and may name commits that git has pruned", maxRefsSize>>20)
		}
		for _, name := range p.restoredTips(rel, s, steps) {
			id, err := hex.DecodeString(name)
			if err != nil || len(id) != sha1.Size && len(id) != sha256.Size || slices.ContainsFunc(packs, func(holds func([]byte) bool) bool { return holds(id) }) {
				continue
			}
			if loose := dir + "/objects/" + name[:2] + "/" + name[2:]; !restored[loose] && !p.exists(loose) {
				return rel + " would name " + name[:12] + ", which git has pruned"
			}
		}
	}
	return ""
}

// restoredTips returns the words that may name objects in the refs that s brings back.
func (p *planner) restoredTips(rel string, s step, steps []step) (names []string) {
	switch {
	case rel == gitdata.TableList && restoresTables(s): // a submodule has objects of its own
		for _, ref := range p.restoredRefs(s.Path, steps) {
			names = append(names, ref.ID)
		}
	case s.settled() || s.Before.Size > maxRefsSize:
	case rel == "HEAD" || rel == "packed-refs" || strings.HasPrefix(rel, "refs/"):
		text, _ := p.contents.Read(s.Path, s.Before)
		for line := range strings.Lines(string(text)) {
			name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			names = append(names, name)
		}
	}
	return names
}

func (p *planner) packIndexes(dir string) (packs []func(name []byte) bool, closeAll func()) {
	var closers []func() error
	entries, _ := p.cursor.List(dir + "/objects/pack")
	for _, entry := range entries {
		if path.Ext(entry.Name()) != ".idx" {
			continue
		}
		if file, size, err := p.cursor.Open(dir + "/objects/pack/" + entry.Name()); err == nil {
			closers = append(closers, file.Close)
			if holds, err := gitdata.PackNames(file, size); err == nil {
				packs = append(packs, holds)
			}
		}
	}
	return packs, func() {
		for _, closeFile := range closers {
			_ = closeFile() // it was only read
		}
	}
}
