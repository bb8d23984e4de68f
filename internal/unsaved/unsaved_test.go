package unsaved

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"kilogo/internal/api"
)

func TestFileIsProtectedUntilEveryEditorHasLetGo(t *testing.T) {
	lists, file := In(t.TempDir()), filepath.Join(t.TempDir(), "a")
	var releases []func()
	for range 2 {
		release, err := lists.Hold([]string{file})
		if err != nil {
			t.Fatal(err)
		}
		releases = append(releases, release)
	}
	for _, release := range releases {
		if err := lists.Check(file+"2", file); !errors.Is(err, api.ErrUnsaved) || lists.Check(file+"2") != nil {
			t.Errorf("got %v", err)
		}
		release()
	}
	if err := lists.Check(file); err != nil {
		t.Error(err)
	}
}

func TestListOfAKilledServerLapses(t *testing.T) {
	lists := Lists(t.TempDir())
	if err := os.WriteFile(filepath.Join(string(lists), "left"+listSuffix), []byte(`{"/a": "absent"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	err := lists.Check("/a")
	if left, _ := os.ReadDir(string(lists)); err != nil || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestWatchTellsACommandsWriteFromTheUsersSave(t *testing.T) {
	lists, dir := In(t.TempDir()), t.TempDir()
	written, saved := filepath.Join(dir, "written"), filepath.Join(dir, "saved")
	writeAndHold := func(name string) func() {
		err := os.WriteFile(name, nil, 0o600)
		release, failure := lists.Hold([]string{written, saved})
		if err != nil || failure != nil {
			t.Fatal(err, failure)
		}
		return release
	}
	release := writeAndHold(written)
	changed := lists.Watch()
	defer writeAndHold(saved)()
	release()
	if err := os.Remove(written); err != nil {
		t.Fatal(err)
	}
	if got := changed(); len(got) != 1 || filepath.Base(got[0]) != "written" {
		t.Errorf("got %q", got)
	}
	if again := lists.Watch()(); again != nil {
		t.Errorf("the next command is blamed for %q", again)
	}
}
