package guard

import (
	"testing"

	"kilogo/internal/testenv"
)

func TestFoldersPastTheShareOfWatchesArePolled(t *testing.T) {
	f := newFixture(t, "")
	g := f.scan(false)
	testenv.Need(t, g.watcher != nil, "inotify")
	g.watcher.limit = 3
	f.want(f.after(g, "mkdir a b c d e"), "")
	if len(g.watcher.dirs) != 3 {
		t.Errorf("%d folders are watched, want 3", len(g.watcher.dirs))
	}
	f.want(f.after(g, "for d in a b c d e; do put $d/kilo.json; done"), "a/kilo.json b/kilo.json c/kilo.json d/kilo.json e/kilo.json")
}
