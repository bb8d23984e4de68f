package checkpoint

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/gitdata"
)

// neighbors tells a command's changes from git's work in the repository's other checkouts, which
// share its git folder. Undo must not take back what the user or another agent has committed there.
type neighbors struct {
	roots   tree.Roots
	blobDir string
	blobs   *blob.Writer
	commits map[string]map[string]bool // that they have fetched or moved their HEADs to, by git folder
}

func (s *Store) newNeighbors(roots tree.Roots, blobs *blob.Writer) *neighbors {
	return &neighbors{roots, s.blobDir(), blobs, map[string]map[string]bool{}}
}

// sifting is the work on the changes of one scan.
type sifting struct {
	*neighbors
	changes           []tree.Change
	positions         map[string]int // in changes, of the paths in git folders
	cursor            tree.Cursor
	saved             *blob.Index // nil until it is needed
	ownDir, ownBranch string

	theirs map[string]bool
	refs   []string // those of theirs that undo names
}

// activity is what the other checkouts of one git folder have done.
type activity struct {
	checkouts          []string        // in which anything has changed
	branches           map[string]bool // that those have checked out
	movedHead, fetched bool
}

// sift returns the changes that may be the turn's own, and logs the refs that other checkouts have moved.
func (n *neighbors) sift(changes []tree.Change, log logFile) []tree.Change {
	s := sifting{neighbors: n, changes: changes, positions: map[string]int{}, cursor: tree.Cursor{Roots: n.roots}, theirs: map[string]bool{}}
	defer s.close()
	repositories := map[string][]tree.Change{}
	for i, c := range changes {
		if dir, _, inGit := n.roots.GitDir(c.Path); inGit {
			s.positions[c.Path], repositories[dir] = i, append(repositories[dir], c)
		}
	}
	if len(repositories) == 0 {
		return changes
	}
	s.ownDir = n.pointer(".", s.read(".git"), ".git")
	s.ownBranch = s.branchOf(s.ownDir)
	for dir, changes := range repositories {
		work := s.claimCheckouts(dir, changes)
		if s.read(dir+"/"+gitdata.TableList) != "" {
			s.claimTables(dir, work)
		} else if len(work.checkouts) > 0 || len(n.commits[dir]) > 0 {
			s.claimRefs(dir, work)
		}
	}
	for _, ref := range s.refs {
		log.add(line{Mark: markNeighbor, Path: rawPath(ref)})
	}
	return s.unclaimed()
}

// claimCheckouts claims the changes in dir that belong to one other checkout alone.
func (s *sifting) claimCheckouts(dir string, changes []tree.Change) *activity {
	work := &activity{branches: map[string]bool{}}
	for _, c := range changes {
		checkout := s.checkoutOf(c.Path)
		if !slices.Contains(work.checkouts, checkout) {
			if !s.foreign(checkout) {
				continue
			}
			work.checkouts, work.branches[s.branchOf(checkout)] = append(work.checkouts, checkout), true
		}
		switch name := strings.TrimPrefix(c.Path, checkout+"/"); {
		case name == "logs/HEAD": // `git gc` in any checkout drops entries, so only new ones tell
			s.theirs[c.Path] = s.noteCommits(dir, c, 1)
			work.movedHead = work.movedHead || s.theirs[c.Path]
		case name == "FETCH_HEAD" && c.After.Kind == tree.File:
			s.noteCommits(dir, c, 0)
			s.theirs[c.Path], work.fetched = true, true
		case strings.HasPrefix(name, "reftable/") && s.read(checkout+"/"+gitdata.TableList) != "":
			s.theirs[c.Path] = true
		default:
			s.theirs[c.Path] = c.After.Kind != tree.Absent || transient(name)
		}
	}
	return work
}

// noteCommits remembers the ids in a column of the lines that c added, and reports whether there are any.
func (s *sifting) noteCommits(dir string, c tree.Change, column int) (found bool) {
	if s.commits[dir] == nil {
		s.commits[dir] = map[string]bool{}
	}
	for _, entry := range s.addedLines(c) {
		if fields := strings.Fields(entry); len(fields) > column {
			s.commits[dir][fields[column]], found = true, true
		}
	}
	return found
}

// claim leaves a ref to the other checkouts, and has undo say so.
func (s *sifting) claim(ref string) { s.theirs[ref], s.refs = true, append(s.refs, ref) }

// unclaimed returns the changes that are not theirs, nor a new folder that holds one of theirs.
func (s *sifting) unclaimed() []tree.Change {
	holdsTheirs := map[string]bool{}
	for name, is := range s.theirs {
		for dir := path.Dir(name); is && !holdsTheirs[dir]; dir = path.Dir(dir) {
			holdsTheirs[dir] = true
		}
	}
	return slices.DeleteFunc(s.changes, func(c tree.Change) bool {
		return s.theirs[c.Path] || holdsTheirs[c.Path] && c.Before.Kind == tree.Absent
	})
}

// foreign reports whether a checkout is another's. A worktree inside the workspace is the turn's to
// make and unmake.
func (s *sifting) foreign(checkout string) bool {
	return checkout != "" && checkout != s.ownDir && s.read(checkout+"/HEAD") != "" &&
		!filepath.IsLocal(s.pointer(checkout, s.read(checkout+"/gitdir"), ""))
}

func (s *sifting) branchOf(checkout string) string { return branchIn(s.read(checkout + "/HEAD")) }

func (s *sifting) changeOf(name string) *tree.Change {
	if i, ok := s.positions[name]; ok {
		return &s.changes[i]
	}
	return nil
}

func (s *sifting) read(name string) string {
	data, _ := s.cursor.ReadFile(name, maxRefsSize) // what cannot be read stays the turn's
	return string(data)
}

// before returns the text that c replaced, and whether that could be read.
func (s *sifting) before(c tree.Change) (string, bool) {
	if c.Before.Kind != tree.File || c.Before.Size > maxRefsSize {
		return "", c.Before.Kind == tree.Absent
	}
	if s.saved == nil && s.blobs.Flush() == nil {
		s.saved, _ = blob.Load(s.blobDir)
	}
	if s.saved == nil {
		return "", false
	}
	data, err := s.saved.Read(c.Before.ID)
	return string(data), err == nil
}

// addedLines returns the lines that a file has gained, or all if what it held is lost.
func (s *sifting) addedLines(c tree.Change) []string {
	text := s.read(c.Path)
	if size := min(int(c.Before.Size), len(text)); blob.Sum([]byte(text[:size])) == c.Before.ID {
		return slices.Collect(strings.Lines(text[size:])) // the usual case, which needs no look in the store
	}
	old, _ := s.before(c)
	had := map[string]int{}
	for entry := range strings.Lines(old) {
		had[entry]++
	}
	return slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(entry string) bool {
		had[entry]--
		return had[entry] >= 0
	})
}

func (s *sifting) close() {
	s.cursor.Close()
	if s.saved != nil {
		s.saved.Close()
	}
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
	return slices.Contains([]string{"index.lock", "rebase-merge", "rebase-apply", "sequencer"}, first) || first != strings.ToLower(first) ||
		strings.HasPrefix(rel, "refs/bisect/")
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
