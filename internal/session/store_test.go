package session

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

var update = flag.Bool("update", false, "write the current format's fixture, which must not change once it is released")

func TestWhatIsSavedComesBack(t *testing.T) {
	store := open(t, t.TempDir())
	log := drive(t, store, api.Session{ID: "a"})
	random := rand.New(rand.NewPCG(1, 2))
	var want []api.Message
	for n := range 700 { // more than one batch, and one copy of the journal
		switch pick := random.IntN(20); {
		case pick == 0 && len(want) > 1:
			want = want[:len(want)-1]
			testenv.Must(t, log.MoveHead(want[len(want)-1].Info.ID))
		case pick < 8 && len(want) > 0:
			part := &want[len(want)-1].Parts[1]
			part.State = call(`{"z":"<a> & b","a":1}`, fmt.Sprintf("\x00 \"%d\"\r\n\u2028 日本", n)).State
			testenv.Must(t, log.Save(nil, *part))
		default:
			m := message("a", api.Part{Type: api.TextPart, Text: fmt.Sprint("\x00 😀 ", n)}, call(`{}`, ""), call(`{}`, "one"), call(`{}`, "two"))
			testenv.Must(t, log.Save(&m.Info, m.Parts...))
			want = append(want, m)
		}
	}
	_, got, err := store.Read("a")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("read %d messages that differ from the %d saved: %v", len(got), len(want), err)
	}
	archive, err := store.Export("a")
	testenv.Must(t, err)
	for i, stored := range archive.Messages {
		if m, err := stored.Message(); err != nil || !reflect.DeepEqual(m, want[i]) {
			t.Fatalf("exported message %d is %+v, want %+v: %v", i, m, want[i], err)
		}
	}
}

func TestEachFormatOpens(t *testing.T) {
	if *update {
		writeFixture(t)
	}
	for format := 1; format <= len(migrations); format++ {
		dir := t.TempDir()
		data, err := os.ReadFile(fixture(format))
		testenv.Must(t, err)
		testenv.Must(t, os.WriteFile(filepath.Join(dir, fileName), data, 0o600))
		store := open(t, dir)
		log, messages, err := store.Acquire("ses_parent")
		testenv.Must(t, err)
		if log.Session.Title != "Renamed" || len(messages) != 2 || messages[0].Text() != "indexed words" || messages[1].Parts[0].State.Output != "printed\n" {
			t.Errorf("format %d: got %+v %+v", format, log.Session, messages)
		}
		say(t, log, api.Part{Type: api.TextPart, Text: "afterwards"})
		testenv.Must(t, log.Close())
		if got := listed(t, store, Query{Search: "renamed indexed unindexed afterwards"}); got != "ses_parent" {
			t.Errorf("format %d: the search found %q", format, got)
		}
		child, err := store.Export("ses_child")
		if err != nil || child.Info.Text("novel") != "kept" || string(child.Messages[0].Info["summary"]) != `{"diffs":[]}` {
			t.Errorf("format %d: got %s: %v", format, child, err)
		}
		testenv.Must(t, store.Delete("ses_parent", forgetNothing))
		if got := listed(t, store, Query{Nested: true}); got != "" {
			t.Errorf("format %d: %q are left", format, got)
		}
	}
}

func fixture(format int) string { return fmt.Sprintf("testdata/format%d.db", format) }

func writeFixture(t *testing.T) {
	store := open(t, t.TempDir())
	log := drive(t, store, api.Session{ID: "ses_parent", Title: "First", Directory: "/project"})
	first := say(t, log, api.Part{Type: api.TextPart, Text: "indexed words"})
	say(t, log, api.Part{Type: api.TextPart, Text: "undone"})
	testenv.Must(t, log.MoveHead(first))
	testenv.Must(t, store.Rename("ses_parent", "Renamed"))
	testenv.Must(t, store.Index(0))
	say(t, log, call(`{"command":"echo unindexed"}`, "printed\n"))
	var child Archive
	testenv.Must(t, decode([]byte(`{"info":{"id":"ses_child","parentID":"ses_parent","novel":"kept"},
		"messages":[{"info":{"id":"msg_1","role":"user","summary":{"diffs":[]}},"parts":[]}]}`), &child))
	_, err := store.Import(child, false)
	testenv.Must(t, errors.Join(err, log.Close(), store.Close(), os.MkdirAll("testdata", 0o755)))
	data, err := os.ReadFile(store.path())
	testenv.Must(t, errors.Join(err, os.WriteFile(fixture(len(migrations)), data, 0o644)))
}

// closedStore returns the file of a database with the sessions "a" and "b".
func closedStore(t *testing.T, statement string) (dir, file string) {
	store := open(t, t.TempDir())
	for _, id := range []string{"a", "b"} {
		log := drive(t, store, api.Session{ID: id})
		for n := range 20 {
			step(t, log, n)
		}
		testenv.Must(t, log.Close())
	}
	_, err := store.db.Exec(statement)
	testenv.Must(t, errors.Join(err, store.Close()))
	return store.dir, store.path()
}

func TestAnUnusableDatabaseIsExplainedAndLeftAlone(t *testing.T) {
	keep := func(data []byte) []byte { return data }
	for name, c := range map[string]struct {
		statement string
		damage    func([]byte) []byte
		want      string
	}{
		"newer":     {"PRAGMA user_version = 99", keep, "upgrade kilogo"},
		"negative":  {"PRAGMA user_version = -1", keep, "format -1"},
		"header":    {"SELECT 1", func(data []byte) []byte { copy(data, "not a database"); return data }, "damaged and was left as it is"},
		"truncated": {"SELECT 1", func(data []byte) []byte { return data[:len(data)/2] }, "damaged and was left as it is"},
		"pages":     {"SELECT 1", func(data []byte) []byte { clear(data[len(data)/2:]); return data }, "damaged and was left as it is"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, file := closedStore(t, c.statement)
			data, err := os.ReadFile(file)
			data = c.damage(data)
			testenv.Must(t, errors.Join(err, os.WriteFile(file, data, 0o600)))
			store, err := Open(dir)
			if err == nil {
				_, _, err = store.Acquire("b")
				testenv.Must(t, store.Close())
			}
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), file) {
				t.Errorf("got %v, want %q and the path", err, c.want)
			}
			if after, _ := os.ReadFile(file); !bytes.Equal(after, data) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestADamagedEntryCostsOnlyItsSession(t *testing.T) {
	for _, data := range []string{`{"parts":[`, `{"outputOf":3}`, `{"parts":[{"id":"p","messageID":"absent"}]}`, `{} {`} {
		dir, _ := closedStore(t, "UPDATE entry SET data = '"+data+"' WHERE seq = 5")
		store := open(t, dir)
		if _, _, err := store.Acquire("a"); err == nil || !strings.Contains(err.Error(), "entry 5 is damaged") {
			t.Errorf("%s: got %v", data, err)
		}
		if _, messages, err := store.Read("b"); err != nil || len(messages) != 20 || listed(t, store, Query{Search: "logs"}) != "b a" {
			t.Errorf("%s: the other session has %d messages: %v", data, len(messages), err)
		}
		testenv.Must(t, store.Delete("a", forgetNothing))
	}
}

func TestDeletedWordsLeaveTheFiles(t *testing.T) {
	for seed := range uint64(6) { // only some leave fragments
		deleteInTurn(t, rand.New(rand.NewPCG(seed, 4)))
	}
}

func forgetNothing(string, []string) error { return nil }

func deleteInTurn(t *testing.T, random *rand.Rand) {
	store := open(t, t.TempDir())
	marker := func(n int) string { return fmt.Sprintf("zq%02dconfidential", n) }
	var logs []*Log
	for n := range 12 {
		logs = append(logs, drive(t, store, api.Session{ID: fmt.Sprint("s", n), Title: marker(n)}))
	}
	for i := range 600 { // interleaved, so that the sessions share pages
		n := random.IntN(len(logs))
		say(t, logs[n], api.Part{Type: api.TextPart, Text: fmt.Sprint(marker(n), " word", i)}, call(`{}`, strings.Repeat(marker(n), random.IntN(1<<random.IntN(10)))))
		if i%25 == 0 {
			testenv.Must(t, errors.Join(store.Index(0), store.Rename(logs[n].Session.ID, fmt.Sprint(marker(n), " ", i))))
		}
	}
	for _, n := range random.Perm(len(logs)) {
		testenv.Must(t, logs[n].Close())
		stored := func() bool {
			main, err := os.ReadFile(store.path())
			journal, _ := os.ReadFile(store.path() + "-wal")
			testenv.Must(t, err)
			return bytes.Contains(append(main, journal...), []byte(marker(n)[2:]))
		}
		if !stored() {
			t.Fatalf("session %d cannot be seen in the files to begin with", n)
		}
		testenv.Must(t, errors.Join(store.Delete(logs[n].Session.ID, forgetNothing), store.Rebuild(), store.Scrub()))
		if stored() {
			t.Errorf("words of session %d are still in the files", n)
		}
	}
}

func TestOutputIsSweptOnlyWhenNobodyDrivesItsSession(t *testing.T) {
	store := open(t, t.TempDir())
	drive(t, store, api.Session{ID: "live"})
	testenv.Must(t, store.Create(api.Session{ID: "killed"}, nil))
	for _, id := range []string{"live", "killed", "deleted"} {
		testenv.Must(t, os.MkdirAll(filepath.Join(OutputDir(store.dir, id), "file"), 0o700))
	}
	testenv.Must(t, store.SweepOutput())
	if left, _ := os.ReadDir(filepath.Join(store.dir, outputFolder)); len(left) != 1 || left[0].Name() != "live" {
		t.Errorf("%v are left", left)
	}
}

// helper returns this test's binary, set to run only the current test with the data folder dir.
func helper(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "SESSION_TEST_DIR="+dir)
	return cmd
}

func TestManyProcessesShareANewDatabase(t *testing.T) {
	const processes, rounds = 8, 15
	if dir := os.Getenv("SESSION_TEST_DIR"); dir != "" {
		for range rounds {
			shareOnce(t, dir)
		}
		return
	}
	dir := t.TempDir()
	failures := make(chan error)
	for range processes {
		go func() {
			output, err := helper(t, dir).CombinedOutput()
			if err != nil {
				err = fmt.Errorf("%w: %s", err, output)
			}
			failures <- err
		}()
	}
	for range processes {
		if err := <-failures; err != nil {
			t.Error(err)
		}
	}
	store := open(t, dir)
	sessions, err := store.List(Query{Search: "cat logs"})
	if err != nil || len(sessions) != processes*rounds {
		t.Fatalf("found %d sessions: %v", len(sessions), err)
	}
	for _, info := range sessions {
		if _, messages, err := store.Read(info.ID); err != nil || len(messages) != 3 {
			t.Errorf("%s has %d messages: %v", info.ID, len(messages), err)
		}
	}
	if verdict, err := column[string](store.db, "PRAGMA integrity_check"); err != nil || verdict[0] != "ok" {
		t.Error(verdict, err)
	}
}

func shareOnce(t *testing.T, dir string) {
	store := open(t, dir)
	kept, dropped := drive(t, store, New("/p", "/p", "1")), drive(t, store, New("/p", "/p", "1"))
	for n := range 3 {
		step(t, kept, n)
		step(t, dropped, n)
	}
	if got := listed(t, store, Query{Search: "logs"}); !strings.Contains(got, kept.Session.ID) {
		t.Errorf("the search misses %s", kept.Session.ID)
	}
	testenv.Must(t, errors.Join(kept.Touch(), kept.Close(), dropped.Close()))
	testenv.Must(t, errors.Join(store.Delete(dropped.Session.ID, forgetNothing), store.Rebuild(), store.Scrub(), store.Close()))
}
