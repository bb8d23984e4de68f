package hub

import (
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"kilogo/internal/api"
)

// shelf stands in for the engines, and notes what is open.
type shelf struct {
	sync.Mutex
	folders           int
	open, kept, serve map[string]bool // sessions; those in serve have a process running
}

type fakeFolder struct {
	api.Folder
	*shelf
}

func (f fakeFolder) with(change func()) error {
	f.Lock()
	defer f.Unlock()
	change()
	return nil
}

func (f fakeFolder) Subscribe(func(api.Event)) func()       { return nil }
func (f fakeFolder) Session(id string) (api.Session, error) { return api.Session{ID: id}, nil }
func (f fakeFolder) Close() error                           { return f.with(func() { f.folders-- }) }
func (f fakeFolder) Keep(id string) error                   { return f.with(func() { f.kept[id] = true }) }
func (f fakeFolder) Release(id string) error                { return f.with(func() { delete(f.open, id) }) }

func (f fakeFolder) Open(target api.Target) (api.Session, error) {
	return api.Session{ID: target.SessionID}, f.with(func() { f.open[target.SessionID] = true })
}

func (f fakeFolder) Idle(id string) bool {
	f.Lock()
	defer f.Unlock()
	return !f.serve[id]
}

func TestWhatNobodyUsesIsLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := &shelf{open: map[string]bool{}, kept: map[string]bool{}, serve: map[string]bool{"serving": true}}
		h := New(Options{Load: func(string) (api.Folder, error) {
			folder := fakeFolder{shelf: all}
			return folder, folder.with(func() { all.folders++ })
		}})
		defer h.Close()
		open := func(id string) *Session {
			time.Sleep(time.Second)
			s, err := h.Open(t.TempDir(), api.Target{SessionID: id})
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
		expect := func(after time.Duration, mostFolders int, sessions ...string) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			all.Lock()
			defer all.Unlock()
			if got := slices.Sorted(maps.Keys(all.open)); !slices.Equal(got, sessions) || all.folders > mostFolders {
				t.Fatalf("%d folders are open, and the sessions %q; want up to %d, and %q", all.folders, got, mostFolders, sessions)
			}
		}

		used := open("used")
		open("serving").Done()
		for letter := 'A'; letter <= 'Z'; letter++ {
			open(string(letter)).Done()
		}
		expect(0, 2+2*mostIdle, "S", "T", "U", "V", "W", "X", "Y", "Z", "serving", "used")
		expect(3*idleAfter, 2, "serving", "used")
		used.Done()
		_ = fakeFolder{shelf: all}.with(func() { clear(all.serve) }) // never fails
		expect(3*idleAfter, 0)
		if len(all.kept) != 28 || len(h.sessions)+len(h.folders) > 0 {
			t.Errorf("%d sessions were stored first; the hub still has %v and %v", len(all.kept), h.sessions, h.folders)
		}
	})
}
