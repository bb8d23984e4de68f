package checkpoint

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/gitdata"
)

// neighbors tells a command's changes from git's work in the repository's other checkouts, which
// share its git folder. Undo must not take back what the user or another agent has committed there.
type neighbors struct {
	roots   tree.Roots
	commits map[string]bool // to which their HEADs have moved
}

// sift returns the changes that may be the turn's own, and the refs that other checkouts have moved.
func (n *neighbors) sift(changes []tree.Change) (own []tree.Change, refs []string) {
	if !slices.ContainsFunc(changes, func(c tree.Change) bool { return n.checkoutOf(c.Path) != "" }) && len(n.commits) == 0 {
		return changes, nil
	}
	cursor := tree.Cursor{Roots: n.roots}
	defer cursor.Close()
	read := func(name string) string {
		data, _ := cursor.ReadFile(name, maxRefsSize) // what cannot be read stays the turn's
		return string(data)
	}
	ownDir := n.pointer(".", read(".git"), ".git")
	ownBranch := strings.TrimSpace(strings.TrimPrefix(read(ownDir+"/HEAD"), "ref: "))
	foreign := func(checkout string) bool {
		if checkout == "" || checkout == ownDir || read(checkout+"/HEAD") == "" {
			return false
		}
		// A worktree inside the workspace is the turn's to make and unmake.
		return !filepath.IsLocal(n.pointer(checkout, read(checkout+"/gitdir"), ""))
	}

	theirs, moved, movedHere := map[string]bool{}, false, false
	busy := map[string]map[string]bool{} // the other checkouts in which anything has changed, by git folder
	for _, c := range changes {
		movedHere = movedHere || c.Path == ownDir+"/logs/HEAD"
		checkout := n.checkoutOf(c.Path)
		if !foreign(checkout) {
			continue
		}
		dir, _, _ := n.roots.GitDir(c.Path)
		if busy[dir] == nil {
			busy[dir] = map[string]bool{}
		}
		busy[dir][checkout] = true
		switch name := strings.TrimPrefix(c.Path, checkout+"/"); {
		case name == "logs/HEAD" && c.After.Size > c.Before.Size:
			log := read(c.Path)
			for entry := range strings.Lines(log[min(int(c.Before.Size), len(log)):]) {
				if fields := strings.Fields(entry); len(fields) > 1 {
					n.commits[fields[1]] = true
				}
			}
			theirs[c.Path], moved = true, true
		case name == "logs/HEAD": // cut short or deleted, as `git gc` does from any checkout
		case strings.HasPrefix(name, "reftable/") && read(checkout+"/"+gitdata.TableList) != "":
			theirs[c.Path] = true
		default:
			theirs[c.Path] = c.After.Kind != tree.Absent || transient(name)
		}
	}
	tables := map[string]bool{}
	for dir, checkouts := range busy {
		tables[dir] = movedTables(dir, checkouts, changes, read)
	}
	for _, c := range changes {
		dir, rel, _ := n.roots.GitDir(c.Path)
		if tables[dir] && strings.HasPrefix(rel, "reftable/") {
			if theirs[c.Path] = true; rel == gitdata.TableList {
				refs = append(refs, c.Path)
			}
		}
		branch := strings.HasPrefix(rel, "refs/heads/") && rel != ownBranch && n.commits[strings.TrimSpace(read(c.Path))]
		if c.After.Kind == tree.File && (branch || rel == "refs/stash" && moved && !movedHere) {
			theirs[c.Path], theirs[dir+"/logs/"+rel] = true, true
			refs = append(refs, c.Path)
		}
	}
	holdsTheirs := map[string]bool{}
	for name, is := range theirs {
		for dir := path.Dir(name); is && !holdsTheirs[dir]; dir = path.Dir(dir) {
			holdsTheirs[dir] = true
		}
	}
	return slices.DeleteFunc(changes, func(c tree.Change) bool {
		return theirs[c.Path] || holdsTheirs[c.Path] && c.Before.Kind == tree.Absent
	}), refs
}

// checkoutOf returns the git folder of the one checkout that a path belongs to, or "" if all share it
// or the repository has no other.
func (n *neighbors) checkoutOf(name string) string {
	dir, rel, inGit := n.roots.GitDir(name)
	parts := strings.Split(rel, "/")
	switch {
	case !inGit:
		return ""
	case parts[0] == "worktrees" && len(parts) > 1:
		return dir + "/worktrees/" + parts[1]
	case !slices.Contains(n.roots.GitDirs, filepath.FromSlash(dir)):
		return ""
	case rel == "logs/HEAD", rel == "index", transient(rel):
		return dir
	}
	return ""
}

// transient reports whether git makes and deletes a path of a checkout as it works, like MERGE_HEAD.
func transient(rel string) bool {
	first, _, _ := strings.Cut(rel, "/")
	return slices.Contains([]string{"index.lock", "rebase-merge", "rebase-apply", "sequencer"}, first) || first != strings.ToLower(first)
}

// pointer returns the path that the text of a .git or gitdir file in dir names, or else fallback.
func (n *neighbors) pointer(dir, text, fallback string) string {
	target := filepath.FromSlash(strings.TrimPrefix(strings.TrimSpace(text), "gitdir: "))
	if target == "" {
		return fallback
	}
	if !filepath.IsAbs(target) {
		if target = filepath.Join(dir, target); !filepath.IsAbs(target) {
			target = filepath.Join(n.roots.Workspace, target)
		}
	}
	name, _ := n.roots.Path(resolve(target))
	return name
}

// doubtShared marks as unsure what a command of r seems to have done, but a file tool of another session
// that ran at the same time has recorded as its own.
func (s *Store) doubtShared(r *Record) error {
	turns, err := s.headings()
	claimed := map[string][]Change{}
	for _, info := range turns {
		if info.Session == r.Session || info.Started.After(r.lastCommand) || modified(s.logPath(info.ID)).Add(afterKill).Before(r.Started) {
			continue
		}
		if other, err := s.Read(info.ID); err == nil { // a damaged log claims nothing
			for _, c := range other.Changes {
				if c.ByTool && c.Time.After(r.Started) && c.Time.Before(r.lastCommand) {
					claimed[c.Path] = append(claimed[c.Path], c)
				}
			}
		}
	}
	doubted := map[string]*Edit{}
	own := edits{}
	for _, c := range r.Changes {
		theirs := !c.ByTool && slices.ContainsFunc(claimed[c.Path], func(o Change) bool { return o.After.Same(c.After) })
		if own.add(c.Path, c.Before, c.After, c.Unsure || theirs); theirs {
			doubted[c.Path] = own[c.Path]
		}
	}
	for i, e := range r.Edits {
		if again := doubted[e.Path]; again != nil {
			r.Edits[i] = *again
		}
	}
	return err
}
