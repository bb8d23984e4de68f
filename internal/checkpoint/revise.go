package checkpoint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
)

// Revision takes a file or link from one state to another.
type Revision struct {
	Path     string
	From, To tree.State
	Text     *string // if set, the content of To
}

// Revise makes the user's own changes to files, all or none, as a turn that can be undone. It
// returns that turn's id, and may be called while others run.
func (s *Store) Revise(session string, revisions []Revision) (id string, err error) {
	names := make([]string, len(revisions))
	for i, r := range revisions {
		names[i] = s.FileName(r.Path)
	}
	if err := s.checkSaved(names); err != nil {
		return "", err
	}
	t := s.Begin(Label{Session: session, Message: api.NewID("rev"), Review: true}, nil)
	defer func() {
		_, failure := t.End()
		err = errors.Join(err, failure)
	}()
	for _, name := range names {
		if err := t.BeforeWrite(name); err != nil {
			return "", err
		}
		defer func() { err = errors.Join(err, t.AfterWrite(name)) }()
	}
	for i, r := range revisions {
		if r.Text == nil || err != nil {
			continue
		}
		to := &revisions[i].To
		if to.Size = int64(len(*r.Text)); to.Size > blob.MaxSmall {
			to.ID, err = t.blobs.PutLarge(strings.NewReader(*r.Text), to.Size)
		} else {
			to.ID, err = t.blobs.Put([]byte(*r.Text))
		}
	}
	if err := errors.Join(err, t.blobs.Sync()); err != nil {
		return "", s.saveError(err)
	}
	blobs, err := blob.Load(s.blobDir())
	if err != nil {
		return "", err
	}
	defer blobs.Close()
	return t.info.ID, s.putAll(revisions, blobs)
}

func (s *Store) putAll(revisions []Revision, blobs *blob.Index) error {
	cursor := tree.Cursor{Roots: s.roots}
	defer cursor.Close()
	put := func(path string, from, to tree.State) error {
		seen, err := cursor.Look(path, tree.Hasher{}, math.MaxInt64)
		switch {
		case err != nil:
		case !seen.Same(from):
			return api.Errorf(api.ErrOutdated, "%s has changed meanwhile, so it was left as it is; look at it again", path)
		case from.Kind != tree.Absent && !blobs.Has(from.ID):
			err = errors.New("no checkpoint of it could be saved")
		case to.Kind == tree.Absent:
			err = cursor.Remove(path)
		default:
			err = cursor.Put(path, to, blobs)
		}
		if err != nil {
			return fmt.Errorf("cannot change %s: %s", path, cause(err))
		}
		return nil
	}
	for i, r := range revisions {
		if err := put(r.Path, r.From, r.To); err != nil {
			for _, done := range slices.Backward(revisions[:i]) {
				err = errors.Join(err, put(done.Path, done.To, done.From))
			}
			return err
		}
	}
	return nil
}

func (s *Store) checkSaved(names []string) error {
	if s.unsaved == nil {
		return nil
	}
	return s.unsaved(names...)
}

// FileName returns the absolute name of a path of the workspace.
func (s *Store) FileName(path string) string {
	return filepath.Join(s.roots.Workspace, filepath.FromSlash(path))
}

// Path is the reverse of FileName, and false for a file that checkpoints do not cover.
func (s *Store) Path(name string) (string, bool) { return s.roots.Path(resolve(name)) }

// Current returns what a path holds now.
func (c *Contents) Current(path string) (tree.State, error) {
	cursor := tree.Cursor{Roots: c.roots}
	defer cursor.Close()
	seen, err := cursor.Look(path, tree.Hasher{}, math.MaxInt64)
	return seen.State, err
}

// ReviewFile names the file for the user's verdicts on a session's changes. Forget deletes it.
func (s *Store) ReviewFile(session string) string {
	key := sha256.Sum256([]byte(session))
	return filepath.Join(s.dir, "reviews", fmt.Sprintf("%x.json", key[:12]))
}
