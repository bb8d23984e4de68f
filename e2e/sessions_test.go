package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/session"
)

// Kilo 7.7.9 exported this: two turns, with attachments, a failed call, a subagent and a compaction.
const (
	sessionsKiloExport = "testdata/sessions/kilo-export.json"
	sessionsKiloID     = "ses_d2a5f8b00ffeW0ok8zec2EvE1p"
)

func sessionsData(r *rig.Rig) string { return filepath.Join(r.Home, ".local/share/kilogo") }

func sessionsFixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func sessionsParse[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
	return value
}

func sessionsList(t testing.TB, r *rig.Rig, args ...string) []map[string]any {
	t.Helper()
	return sessionsParse[[]map[string]any](t, r.Run(append([]string{"session", "list", "--format", "json"}, args...)...).OK().Stdout)
}

// sessionsFilesWith returns the files below dir whose name or content holds text.
func sessionsFilesWith(t *testing.T, dir, text string) (found []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(path+sessionsFixture(t, path), text) {
			found = append(found, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestSessionsAreListedSearchedAndErased(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Run("session", "list").OK("No sessions found")
	r.Script(`
		call write {"filePath": "plans/merger.txt", "content": "x"}
		say The quokkaPlan is written.
		say Hello.`)
	id := r.Run("run", "--format", "json", "--title", "Secret \x1b[31m\u009bplan", "write it down").OK().Events()[0].SessionID
	r.Run("run", "another one").OK()

	rows := sessionsList(t, r)
	if len(rows) != 2 || rows[1]["id"] != id || rows[1]["directory"] != r.Dir || len(rows[1]) != 6 || rows[1]["projectId"] == nil {
		t.Fatalf("got %v", rows)
	}
	for _, format := range []string{"table", "json"} {
		if shown := r.Run("session", "list", "--format", format).OK(id, "another one").Stdout; strings.ContainsAny(shown, "\x1b\u009b") {
			t.Errorf("a title's control characters reach the terminal: %q", shown)
		}
	}
	for _, words := range []string{"quokka", "merger.txt", "secret DOWN"} {
		if rows := sessionsList(t, r, "-s", words); len(rows) != 1 || rows[0]["id"] != id {
			t.Errorf("%q finds %v", words, rows)
		}
	}
	elsewhere := r.Command("session", "list", "-n", "1", "--all")
	if elsewhere.Dir = r.Home; strings.Contains(r.Finish(elsewhere).OK("another one", r.Dir).Stdout, id) {
		t.Error("-n 1 shows two")
	}
	r.Run("session", "rename", id, "Other", "name").OK()
	r.Run("session", "list", "-s", "other name").OK(id)

	r.Run("diff", "--session", id).OK("merger.txt")
	r.Run("session", "delete", id).OK("deleted")
	for _, trace := range []string{id, "quokka", "write it down"} {
		if files := sessionsFilesWith(t, sessionsData(r), trace); files != nil {
			t.Errorf("%q is still in %v", trace, files)
		}
	}
	r.Run("session", "delete", id).Fails("no such session")
	r.Run("session", "list").OK("another one")
}

func TestSessionsFromKiloSurviveImportAndExport(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// A later Kilo may add fields, and types of part that use our names for other things.
	original := strings.Replace(sessionsFixture(t, sessionsKiloExport), `"type": "patch",`, `"type": "novel", "state": "odd", "time": 7, "big": 12345678901234567890,`, 1)
	r.Write("in.json", "\ufeff"+strings.ReplaceAll(original, "\n", "\r\n"))
	r.Run("import", "in.json").OK("Imported session: " + sessionsKiloID)
	r.Run("import", "in.json").OK("Already imported")

	exported := r.Run("export").OK("12345678901234567890").Stdout
	got, want := sessionsParse[map[string]any](t, exported), sessionsParse[map[string]any](t, original)
	heading, wanted := got["info"].(map[string]any), want["info"].(map[string]any)
	wanted["directory"], wanted["projectID"] = r.Dir, session.ProjectID(r.Dir)
	// An import takes no time from the future, and this machine's clock may be behind the fixture's.
	wanted["time"].(map[string]any)["updated"] = heading["time"].(map[string]any)["updated"]
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the export differs from what was imported:\n%s", exported)
	}

	r.Script(`
		expect-anywhere Summary: retries went from 3 to 4.
		expect-anywhere Checked again.
		reject-anywhere Edit applied successfully.
		say In the fork.
		say Resumed.`)
	r.Run("run", "--continue", "--fork", "-m", "fake/model", "and now?").OK("In the fork.")
	r.Run("export").OK(`"state": "odd"`, "In the fork.")
	r.Run("run", "--session", sessionsKiloID, "-m", "fake/model", "and now?").OK("Resumed.")
	r.Run("import", "in.json").OK("Already imported")
	r.Run("export", sessionsKiloID).OK("Resumed.")

	elsewhere := r.Command("import", r.Path("in.json"))
	elsewhere.Dir = t.TempDir()
	r.Finish(elsewhere).OK("it belongs to "+r.Dir, "--session "+sessionsKiloID)
}

func TestSessionsImportAddsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	write := func(name string, messages int, undoFrom string) {
		archive := sessionsParse[session.Archive](t, sessionsFixture(t, sessionsKiloExport))
		archive.Messages = archive.Messages[:messages]
		if undoFrom != "" {
			archive.Info.Set("revert", map[string]string{"messageID": undoFrom})
		}
		r.Write(name, string(session.RecordOf(archive).JSON()))
	}
	write("first.json", 7, "")
	write("second.json", 10, "")
	write("all.json", 14, "")
	write("undone.json", 14, "msg_2d5a0c9630013WKhz4d2TFrXo1")
	r.Run("import", "first.json").OK("Imported")
	r.Run("import", "second.json").OK("Added the new messages")
	// Before its compaction, the history has Kilo's image, failed call, subagent and repeated call ids.
	r.Script(`
		expect-anywhere remember the milk
		expect-anywhere File not found
		expect-anywhere There are two files.
		expect-anywhere echo third
		say Resumed.`)
	r.Run("run", "--continue", "-m", "fake/model", "go on").OK("Resumed.")
	r.Run("import", "all.json").Fails("took another course")
	r.Run("export").OK("Resumed.")

	r.Run("session", "delete", sessionsKiloID).OK()
	r.Run("import", "undone.json").OK()
	if out := r.Run("export").OK("The retry count is now").Stdout; strings.Contains(out, "Check it again") || strings.Contains(out, `"revert"`) {
		t.Error("a turn that was undone in Kilo is back")
	}
}

func TestSessionsTravelWithTheirSubagentsAndWithoutSecrets(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	pasted := "ghp_" + strings.Repeat("a1B2", 9)
	r.Script(`
		call task {"description": "Look around", "prompt": "count things", "subagent_type": "general"}
		usage 1000 50
		say Seven walruses.
		usage 2000 70
		say Done.`)
	r.Run("run", "use "+rig.APIKey+" and "+pasted).OK()
	for _, format := range []string{"json", "md", "html"} {
		if out := r.Run("export", "--format", format).OK("Seven walruses.", "count things", "masked secret").Stdout; strings.Contains(out, rig.APIKey) || strings.Contains(out, pasted) {
			t.Errorf("the %s export holds a secret", format)
		}
	}
	other := rig.New(t)
	for name, args := range map[string][]string{"whole": {"export"}, "bare": {"export", "--sanitize"}} {
		other.Write(name, r.Run(args...).OK().Stdout)
	}
	for _, content := range []string{"walrus", "count things", "Look around", r.Dir} {
		if strings.Contains(other.Read("bare"), content) {
			t.Errorf("the sanitized export holds %q", content)
		}
	}
	if out := other.Run("import", "whole").OK().Stdout; strings.Count(out, "Imported") != 2 || len(sessionsList(t, other)) != 1 {
		t.Errorf("want one session with one subagent, got %s", out)
	}
	if here, there := r.Run("stats", "--models").OK("fake/model", "task").Stdout, other.Run("stats", "--models", "5").OK().Stdout; here != there {
		t.Errorf("the statistics differ:\n%s\n%s", here, there)
	}
}

func TestSessionsStatsAgreeWithKiloAndCountAForkOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("in.json", sessionsFixture(t, sessionsKiloExport))
	r.Run("import", "in.json").OK()
	type report struct {
		Sessions, Messages int
		Tokens             api.Tokens
		Tools              map[string]int
	}
	stats := func(args ...string) report {
		return sessionsParse[report](t, r.Run(append([]string{"stats", "--format", "json"}, args...)...).OK().Stdout)
	}
	// The export's own heading has these sums.
	if got := stats(); got.Sessions != 1 || got.Messages != 14 || got.Tokens.Input != 99900 || got.Tokens.Output != 100 || got.Tools["bash"] != 3 {
		t.Errorf("got %+v", got)
	}
	r.Script("usage 7 3\nsay Forked.")
	r.Run("run", "--continue", "--fork", "-m", "fake/model", "again").OK()
	if got := stats("--project", ""); got.Sessions != 2 || got.Tokens.Input != 99907 {
		t.Errorf("after a fork, got %+v", got)
	}
	if got := stats("--project", "another"); got.Messages != 0 {
		t.Errorf("another project has %+v", got)
	}
	if out := r.Run("stats", "--tools", "1").OK("bash").Stdout; strings.Contains(out, "edit") || strings.Contains(out, "MODEL") {
		t.Errorf("got %s", out)
	}
	r.Run("stats", "3").Fails("takes no argument")
}

func TestSessionsExpireOnlyWhenTheUserSaysSo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	store, err := session.Open(sessionsData(r))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	for _, s := range []struct {
		id, parent string
		days       int
	}{{"old", "", 31}, {"old-child", "old", 31}, {"recent", "", 29}, {"held", "", 99}, {"revived", "", 99}, {"revived-child", "revived", 1}} {
		used := time.Now().AddDate(0, 0, -s.days).UnixMilli()
		said := api.Message{Info: api.MessageInfo{ID: "msg_" + s.id, Role: api.User, Time: api.MessageTime{Created: used}}}
		if err := store.Create(api.Session{ID: s.id, ParentID: s.parent, Time: api.SessionTime{Updated: used}}, []api.Message{said}); err != nil {
			t.Fatal(err)
		}
	}
	held, _, err := store.Acquire("held")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	r.Run("session", "delete", "held").Fails("in use by another kilogo process")
	r.Run("stats", "--days", "30", "--format", "json").OK(`"messages": 2,`)
	leftover := filepath.Join(session.OutputDir(sessionsData(r), "recent"), "output-1.txt")
	r.Write(leftover, "from a run that was killed")

	r.Script("say One.\nsay Two.")
	r.Write("kilo.json", `{"retention": {"enabled": true}}`)
	r.Run("run", "one").OK()
	if _, err := store.Get("old"); err != nil {
		t.Fatalf("a project turned retention on: %v", err)
	}
	if _, err := os.Stat(leftover); err == nil {
		t.Error("a killed run's output is still there")
	}
	r.Config(`{"retention": {"enabled": true}}`)
	r.Run("run", "two").OK()
	for id, kept := range map[string]bool{"old": false, "old-child": false, "recent": true, "held": true, "revived": true} {
		if _, err := store.Get(id); (err == nil) != kept {
			t.Errorf("%s: kept should be %v, got %v", id, kept, err)
		}
	}
}

// BenchmarkSessions times the whole process on 10,000 sessions of six messages, each of about 400 bytes of text.
func BenchmarkSessions(b *testing.B) {
	r := rig.New(b)
	store, err := session.Open(sessionsData(r))
	for n := 0; n < 10_000 && err == nil; n++ {
		info := session.New(r.Dir, r.Dir, "1")
		info.Title = fmt.Sprintf("Fix the failure number%d in the parser", n)
		var messages []api.Message
		for i := range 6 {
			id, text := api.NewID("msg"), "the tests pass"
			for word := range 45 {
				text += fmt.Sprintf(" word%d", (n*271+i*45+word)*7919%50_000)
			}
			messages = append(messages, api.Message{Info: api.MessageInfo{ID: id}, Parts: []api.Part{{ID: "p", MessageID: id, Type: api.TextPart, Text: text}}})
		}
		err = store.Create(info, messages)
	}
	if err == nil {
		err = store.Index(0)
	}
	if err != nil || store.Close() != nil {
		b.Fatal(err)
	}
	for _, args := range []string{"-n 20", "--all", "--format json", "-s number4242", "-s word4242", "-s tests", "-s tests -n 20"} {
		b.Run(args, func(b *testing.B) {
			var cpu time.Duration
			for b.Loop() {
				cmd := r.Command(append([]string{"session", "list"}, strings.Fields(args)...)...)
				r.Finish(cmd).OK("ses_")
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(float64(cpu.Nanoseconds())/float64(b.N), "cpu-ns/op")
		})
	}
}
