package lsp

import (
	"context"
	"maps"
	"slices"
)

// fileEdit is what a call has made of one file. A side on which there is no file has an error.
type fileEdit struct {
	path          string
	before, after content
}

// report is the errors that edits have caused.
type report struct {
	server string
	edits  []fileEdit
	errors snapshot
	// unsure says that other files have changed since the edits, and before the errors were reported.
	unsure bool
}

func pathsOf(edits []fileEdit) []string {
	paths := make([]string, len(edits))
	for i, each := range edits {
		paths[i] = each.path
	}
	return paths
}

// checkEdits shows the server the files as they were, and then as they are. Both texts come from the
// job, so the edit did not have to wait for the server, and the disk may have moved on.
func (s *server) checkEdits(ctx context.Context, j *job) error {
	c, edits := s.client, slices.Clone(j.edits)
	s.watched = nil
	// Edits that have queued up are checked as one, or the report would name errors that are gone.
	join := func(anyFile bool) bool {
		had := len(j.joined)
		fits := func(later *job) bool {
			other := func(e fileEdit) bool { return !slices.Contains(pathsOf(edits), e.path) }
			return later.run == nil && later.owner == j.owner && (anyFile || !slices.ContainsFunc(later.edits, other))
		}
		for later := s.next(fits); later != nil; later = s.next(fits) {
			j.joined, edits = append(j.joined, later), merge(edits, later.edits)
		}
		return len(j.joined) > had
	}

	var before, after snapshot
	var covered []string
	var err error
	join(true)
	for again := true; again; again = join(true) {
		if before, covered, err = c.baseline(ctx, j.owner.files, edits); err != nil {
			return err
		}
	}
	for again := true; again; again = join(false) {
		c.apply(edits)
		if after, err = c.diagnose(ctx, covered); err != nil {
			return err
		}
	}
	j.report = &report{server: s.name, edits: edits, errors: newErrors(before, after)}
	s.watched = &aftermath{owner: j.owner, edits: edits, known: after, open: slices.Collect(maps.Keys(c.documents))}
	return nil
}

func merge(edits, later []fileEdit) []fileEdit {
	for _, each := range later {
		if i := slices.Index(pathsOf(edits), each.path); i >= 0 {
			edits[i].after = each.after
		} else {
			edits = append(edits, each)
		}
	}
	return edits
}

// baseline returns the findings from before edits, and the files that they are sure to cover.
func (c *client) baseline(ctx context.Context, files Files, edits []fileEdit) (found snapshot, covered []string, err error) {
	paths := pathsOf(edits)
	if _, err := c.catchUp(ctx, files, func(path string) bool { return slices.Contains(paths, path) }); err != nil {
		return nil, nil, err
	}
	if first := edits[0]; c.used == 0 && first.before.err != nil {
		// Many servers say nothing of the project until a file has been opened.
		c.show(first.path, first.after.text)
		if err := c.settle(ctx, first.path); err != nil {
			return nil, nil, err
		}
	}
	for _, each := range edits {
		if each.before.err == nil {
			c.show(each.path, each.before.text)
		} else {
			c.hide(each.path)
		}
	}
	if covered, err = c.withImporters(ctx, paths); err == nil {
		found, err = c.diagnose(ctx, covered)
	}
	if err != nil {
		return nil, nil, err
	}
	// The server may have seen a new file on disk. Its only old errors are those of a file that was moved there.
	var moved []finding
	for _, each := range edits {
		if each.after.err != nil {
			moved = append(moved, found[each.path]...)
		}
	}
	for _, each := range edits {
		if each.before.err != nil {
			found[each.path] = moved
		}
	}
	return found, covered, nil
}

// apply shows the server the files as edits have left them.
func (c *client) apply(edits []fileEdit) {
	events := map[string]int{}
	for _, each := range edits {
		if c.disk.take(each.path); each.after.err != nil {
			c.hide(each.path)
			events[each.path] = deleted
			continue
		}
		if c.show(each.path, each.after.text) {
			c.saved(each.path)
		}
		if events[each.path] = changed; each.before.err != nil {
			events[each.path] = created
		}
	}
	c.announce(events)
}

// aftermath is the latest check, to which a server may yet add although it seemed done.
type aftermath struct {
	owner     *Checker
	edits     []fileEdit
	known     snapshot
	open      []string
	disturbed bool
}

func (s *server) reportStragglers() {
	last, c := s.watched, s.client
	if last == nil || c.tsserver || c.announces {
		return
	}
	now := c.snapshot()
	fresh := newErrors(last.known, now)
	// What comes of opening a further file was there all along.
	maps.DeleteFunc(fresh, func(path string, _ []finding) bool {
		return c.documents[path] != nil && !slices.Contains(last.open, path)
	})
	if len(fresh) == 0 {
		return
	}
	moved := maps.Clone(c.disk).update(s.pool.life, s.root, s.watches, holdNone)
	last.owner.post(&report{server: s.name, edits: last.edits, errors: fresh, unsure: last.disturbed || len(moved) > 0})
	last.known = now
}
