package checkpoint

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
	"kilogo/internal/gitdata"
)

// claimRefs claims the ordinary refs of dir that other checkouts have moved. A ref's own file hides
// its line in packed-refs, and packing takes it from one to the other, so only its value tells.
func (s *sifting) claimRefs(dir string, work *activity) {
	packed := s.changeOf(dir + "/packed-refs")
	now := gitdata.ParsePackedRefs(s.read(dir + "/packed-refs"))
	old, readable := now, true
	if packed != nil {
		var text string
		text, readable = s.before(*packed)
		old = gitdata.ParsePackedRefs(text)
	}
	kept := maps.Clone(old)
	for _, ref := range s.touchedRefs(dir, old, now) {
		name := dir + "/" + ref
		loose := s.read(name)
		wasLoose := loose
		if c := s.changeOf(name); c != nil {
			wasLoose, _ = s.before(*c) // if it is lost, the ref counts as moved
		}
		id := refValue(loose, now[ref])
		if id == refValue(wasLoose, old[ref]) || !s.movedByThem(dir, work, ref, id) {
			continue
		}
		s.claim(name)
		s.theirs[dir+"/logs/"+ref] = true
		if kept[ref] = now[ref]; now[ref] == "" {
			delete(kept, ref)
		}
	}
	switch {
	case packed == nil || maps.Equal(kept, old):
	case readable:
		s.restoreAs(packed, kept.Encode())
	default:
		packed.Before.Gap = tree.Unreadable
	}
}

func refValue(loose, packed string) string {
	if loose == "" {
		return packed
	}
	return strings.TrimSpace(loose)
}

// touchedRefs returns the refs of dir whose file or packed line has changed.
func (s *sifting) touchedRefs(dir string, old, now gitdata.PackedRefs) (refs []string) {
	for _, c := range s.changes {
		if ref, ok := strings.CutPrefix(c.Path, dir+"/"); ok && strings.HasPrefix(ref, "refs/") && (c.Before.Kind == tree.File || c.After.Kind == tree.File) {
			refs = append(refs, ref)
		}
	}
	for _, packed := range []gitdata.PackedRefs{old, now} {
		for ref := range packed {
			if old[ref] != now[ref] {
				refs = append(refs, ref)
			}
		}
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

// movedByThem judges a ref that has moved to id, which is empty if it was deleted.
func (s *sifting) movedByThem(dir string, work *activity, ref, id string) bool {
	switch {
	case work.fetched && strings.HasPrefix(ref, "refs/remotes/"):
		return true
	case id == "" || ref == s.ownBranch:
		return false
	case ref == "refs/stash":
		return work.movedHead && !s.stashedHere(dir)
	}
	return s.commits[dir][id] || work.branches[ref]
}

// stashedHere reports whether all new stashes are the turn's. Each resets HEAD, and names its branch.
func (s *sifting) stashedHere(dir string) bool {
	log := s.changeOf(dir + "/logs/refs/stash")
	if log == nil || s.changeOf(s.ownDir+"/logs/HEAD") == nil {
		return false
	}
	branch, attached := strings.CutPrefix(s.ownBranch, "refs/heads/")
	if !attached {
		branch = "(no branch)"
	}
	return !slices.ContainsFunc(s.addedLines(*log), func(entry string) bool { return !strings.Contains(entry, "n "+branch+": ") })
}

// restoreAs makes undo write content in place of what c replaced. If that cannot be saved, undo leaves
// the file and names it.
func (s *sifting) restoreAs(c *tree.Change, content []byte) {
	if c.Before.Kind == tree.Absent {
		c.Before = c.After
	}
	var err error
	if c.Before.Size = int64(len(content)); c.Before.Size > blob.MaxSmall {
		c.Before.ID, err = s.blobs.PutLarge(bytes.NewReader(content), c.Before.Size)
	} else {
		c.Before.ID, err = s.blobs.Put(content)
	}
	if err != nil {
		c.Before.Gap = tree.NoRoom
	}
}
