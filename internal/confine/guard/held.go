package guard

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"kilogo/internal/atomicfile"
	"kilogo/internal/subtree"
)

const heldVersion = 1

// Held is a change to a protected file that was taken back, and waits for the user.
type Held struct {
	Version     int       `json:"version"`
	Time        time.Time `json:"time"`
	Path        string    `json:"path"`
	Content     content   `json:"content"`     // what the command left
	Replacement content   `json:"replacement"` // what was put in its place
	// RenamedTo is set if the file could not be copied, and was only renamed.
	RenamedTo string `json:"-"`
}

const idLength = 16

// ID names the change: its path and its content.
func (h Held) ID() string { return h.Content.key(h.Path)[:idLength] }

// Diff shows what approving the change would do.
func (h Held) Diff() string {
	text := func(c content) string {
		if c.isLink() {
			return "a symbolic link to " + string(c.Data) + "\n"
		}
		return string(c.Data)
	}
	if diff := udiff.Unified(h.Path, h.Path, text(h.Replacement), text(h.Content)); diff != "" {
		return diff
	}
	return fmt.Sprintf("mode %v -> %v\n", h.Replacement.Mode.Perm(), h.Content.Mode.Perm())
}

func (h Held) file(store string) string { return filepath.Join(store, "held", h.ID()+".json") }

func (h Held) save(store string) error {
	h.Version, h.Time = heldVersion, time.Now()
	return saveJSON(h.file(store), h)
}

// saveJSON replaces a file in the store atomically.
func saveJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, text)
}

// ListHeld returns the changes that wait in a project's store, oldest first.
func ListHeld(store string) ([]Held, error) {
	entries, _ := os.ReadDir(filepath.Join(store, "held"))
	var all []Held
	for _, entry := range entries {
		path := filepath.Join(store, "held", entry.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		var held Held
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &held)
		}
		if err != nil || held.Version > heldVersion {
			return nil, fmt.Errorf("%s is damaged or from a newer kilogo; move it away to see the other changes", path)
		}
		all = append(all, held)
	}
	slices.SortFunc(all, func(a, b Held) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// takenBackElsewhere reports whether the guard of another session has put now in the place of what
// this one took for the user's. Putting that back would undo the other's work.
func (g *Guard) takenBackElsewhere(f *file, now content) bool {
	var held Held
	text, err := os.ReadFile(Held{Path: f.path, Content: f.content}.file(g.opts.Store))
	return err == nil && json.Unmarshal(text, &held) == nil && held.Replacement.equal(now) && held.Time.After(f.since.Add(-time.Second))
}

// Approve makes the change after all. Guards that are running accept it.
func (h Held) Approve(store string) error {
	dir := filepath.Dir(h.Path)
	if subtree.Real(dir) != dir {
		return fmt.Errorf("a folder above %s has become a symbolic link; remove the link first", h.Path)
	}
	for stampOf(dir) == (stamp{}) {
		dir = filepath.Dir(dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := "." + h.Path[len(dir):]
	if now := readContent(root, name); !now.equal(h.Replacement) && !now.equal(h.Content) {
		return fmt.Errorf("%s has changed since, and approving would undo that; make the change by hand", h.Path)
	}
	if err := saveJSON(approval(store, h.Content.key(h.Path)), h.Path); err != nil {
		return err
	}
	if err := writeContent(root, name, h.Content); err != nil {
		return err
	}
	return h.Discard(store)
}

// Discard forgets the change.
func (h Held) Discard(store string) error { return os.Remove(h.file(store)) }

func approval(store, key string) string { return filepath.Join(store, "approved", key) }

func isApproved(store, key string) bool { return stampOf(approval(store, key)) != stamp{} }
