package e2e

import (
	"database/sql"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/session"
)

// migrateSnapshot returns the content and time of everything below dir.
func migrateSnapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if found[path] = info.ModTime().String(); !entry.IsDir() {
			found[path] += sessionsFixture(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func migrateDatabase(t *testing.T, path, statements string) *sql.DB {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("sqlite", session.Address(path, ""))
	if err == nil {
		t.Cleanup(func() { db.Close() })
		_, err = db.Exec(statements)
	}
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func TestMigrateReadsKilo7AndChangesNothing(t *testing.T) {
	t.Parallel()
	for name, files := range map[string][]string{"closed": nil, "killed": {"", "-wal", "-shm"}, "copied": {"", "-wal"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			kilo, written := filepath.Join(r.Home, ".local/share/kilo"), filepath.Join(r.Base, "kilo.db")
			db := migrateDatabase(t, written, "PRAGMA journal_mode = WAL;"+sessionsFixture(t, "testdata/migrate/kilo7.sql"))
			if files == nil {
				files = []string{""}
				db.Close()
			}
			for _, suffix := range files {
				r.Write(filepath.Join(kilo, "kilo.db"+suffix), r.Read(written+suffix))
			}
			before := migrateSnapshot(t, kilo)

			r.Run("migrate", "--dry-run").OK("would carry   2 sessions")
			r.Run("session", "list", "--all").OK("No sessions")
			r.Run("migrate").OK("carried       2 sessions")
			r.Run("migrate").OK("already here  2 sessions")
			if !maps.Equal(before, migrateSnapshot(t, kilo)) {
				t.Error("Kilo's files were changed")
			}
			// Kilo stores an edit's diff twice, and exports one of the two.
			exported := regexp.MustCompile(`"diff": "Index.*",\n`).ReplaceAllString(r.Run("export", sessionsKiloID).OK("(@general subagent)").Stdout, "")
			got := sessionsParse[map[string]any](t, exported)
			want := sessionsParse[map[string]any](t, sessionsFixture(t, sessionsKiloExport))
			delete(got, "subagents")
			want["info"].(map[string]any)["time"] = got["info"].(map[string]any)["time"] // this machine's clock may be behind the fixture's
			if !reflect.DeepEqual(got, want) {
				t.Errorf("it differs from Kilo's own export of the session:\n%s", exported)
			}
		})
	}
}

func TestMigrateGoesOnPastDamageWhileKiloRuns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	path := r.Path("odd ?#% name.db")
	db := migrateDatabase(t, path, "PRAGMA journal_mode = WAL;"+sessionsFixture(t, "testdata/migrate/kilo7.sql")+
		"UPDATE part SET data = '!' || data WHERE session_id != '"+sessionsKiloID+"'")
	r.Run("migrate", path).Fails("FAILED", "is damaged", "carried       1 session\n")
	if _, err := db.Exec("UPDATE part SET data = ltrim(data, '!')"); err != nil {
		t.Fatal(err)
	}
	r.Run("migrate", path).OK("carried       1 session\n", "already here  1 session\n")

	child := sessionsParse[struct{ Subagents []session.Archive }](t, r.Run("export", sessionsKiloID).OK().Stdout).Subagents[0].Info.Text("id")
	r.Script("expect-anywhere There are two files.\nsay Resumed.")
	r.Run("run", "--session", child, "-m", "fake/model", "and now?").OK("Resumed.")

	migrateDatabase(t, r.Path("other.db"), "CREATE TABLE t (x)")
	r.Write("notes.json", "{}")
	r.Run("migrate", "other.db", "notes.json", "absent", ".").Fails("not a database of Kilo 7", "has neither", "no such file", "not Kilo 5's storage")
}

func TestMigrateCarriesKilo5Tasks(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Run("migrate").OK("Found nothing")
	editor := filepath.Join(r.Home, ".config/Windsurf/User")
	store := filepath.Join(editor, "globalStorage/kilocode.kilo-code")
	if err := os.CopyFS(filepath.Join(store, "tasks"), os.DirFS("testdata/migrate/tasks")); err != nil {
		t.Fatal(err)
	}
	r.Write(filepath.Join(store, "tasks/empty/ui_messages.json"), "[]")
	r.Write(filepath.Join(store, "settings/custom_modes.yaml"), "customModes:\n  - {slug: poet, name: Poet, roleDefinition: You rhyme., groups: [read]}\n")
	r.Write(filepath.Join(store, "settings/mcp_settings.json"), `{"mcpServers": {
		"docs": {"command": "docs-server", "args": ["--token", "dummy-argument-0001"], "env": {"A": "dummy-variable-0002", "B": "${env:HOME}"}, "disabled": true},
		"near": {"command": "near-server", "args": ["${workspaceFolder}"], "disabled": true}}}`)
	state := fmt.Sprintf(`{"listApiConfigMeta": [{"name": "default"}], "deniedCommands": ["rm"], "taskHistory": [
		{"id": "xml", "ts": 2, "task": "Titled by the index", "workspace": %q}, {"id": "native", "ts": 1, "workspace": %[1]q, "parentTaskId": "xml"}]}`, r.Dir)
	migrateDatabase(t, filepath.Join(editor, "globalStorage/state.vscdb"),
		"CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB); INSERT INTO ItemTable VALUES ('kilocode.Kilo-Code', '"+state+"')").Close()
	before := migrateSnapshot(t, editor)

	r.Run("migrate").OK("carried       2 sessions", "task empty: it has no messages", "carried       mode poet",
		"  carried       MCP server docs", "carried       setting deniedCommands", "encrypted store")
	if out := r.Run("migrate").OK("already here  2 sessions").Stdout; strings.Contains(out, "\n  carried") || !maps.Equal(before, migrateSnapshot(t, editor)) {
		t.Errorf("the second run did something, or the editor's files were changed:\n%s", out)
	}
	if own := r.Read(filepath.Join(r.Home, ".config/kilogo/kilogo.json")); strings.Contains(own, "dummy-") || !strings.Contains(own, "{env:HOME}") {
		t.Errorf("the server was stored as %s", own)
	}
	r.Run("mcp", "list").OK("docs")
	r.Run("migrate").OK("MCP server near: ", "copy mcp_settings.json to "+filepath.Join(r.Home, ".kilocode/cli/global/settings"))
	r.Write(filepath.Join(r.Home, ".kilocode/cli/global/settings/mcp_settings.json"), r.Read(filepath.Join(store, "settings/mcp_settings.json")))
	r.Run("migrate").OK("already here  file mcp_settings.json: kilogo reads it where it is")
	if rows := sessionsList(t, r); len(rows) != 1 || rows[0]["title"] != "Titled by the index" {
		t.Fatalf("got %v", rows)
	}
	family := sessionsParse[struct {
		session.Archive
		Subagents []session.Archive
	}](t, r.Run("export").OK().Stdout)
	for _, task := range []session.Archive{family.Archive, family.Subagents[0]} {
		r.Script(`
			expect-anywhere Raise the retry count
			expect-anywhere retries = 3
			expect-anywhere The retry count is now 4.
			expect-anywhere You rhyme.
			reject-anywhere environment_details
			reject-anywhere attempt_completion
			reject-anywhere <read_file>
			say Resumed.`)
		r.Run("run", "--session", task.Info.Text("id"), "--agent", "poet", "and now?").OK("Resumed.")
	}
}

func TestMigrateCarriesASettingsExportAndKeepsKeysOutOfConfiguration(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script(`
		expect-anywhere You maintain the café's manual.
		call write {"filePath": "a.go", "content": "x"}
		say Done.`)
	if err := os.RemoveAll(filepath.Join(r.Home, ".config/kilo")); err != nil {
		t.Fatal(err)
	}
	r.Config("// mine\n" + `{"deniedCommands": ["curl"], "max_steps": 9, "experimental": {"continue_loop_on_deny": true}}`)
	r.Write("export.json", strings.Replace(sessionsFixture(t, "testdata/migrate/kilo5-settings.json"), "https://gateway.example.org/v1", model.URL, 1))
	own := filepath.Join(r.Home, ".config/kilogo/kilogo.json")
	unchanged := r.Read(own)
	if r.Run("migrate", "--dry-run", "export.json").OK("would carry   profile My gateway"); r.Read(own) != unchanged || sessionsFilesWith(t, r.Home, "dummy-") != nil {
		t.Fatal("a dry run stored something")
	}
	out := r.Run("migrate", "export.json").OK("carried       profile proxied", `no provider like "vscode-lm"`,
		"not carried   mode leaky", "already here  setting max_steps", "yoloMode", "codeIndexOpenAiKey, soundEnabled", "modeApiConfigs").Stdout
	if files := sessionsFilesWith(t, r.Home, "dummy-"); len(files) != 2 || filepath.Base(files[0]) != "auth.json" ||
		filepath.Base(filepath.Dir(files[1])) != "secrets" || strings.Contains(out, "dummy-") {
		t.Errorf("keys are in %v, or in the output", files)
	}
	once := r.Read(own)
	for _, want := range []string{"// mine", `"curl"`, `"git push"`, `"max_steps": 9`, `"language": "zh-TW"`, "https://proxy.example.org/v1", "kilo/anthropic/claude-sonnet-4.5", "org-1"} {
		if !strings.Contains(once, want) {
			t.Errorf("%s is missing from %s", want, once)
		}
	}
	if strings.Contains(once, "git log") {
		t.Error("commands are allowed that Kilo 5 would have asked about")
	}
	if r.Run("migrate", "export.json").OK("already here  profile proxied"); r.Read(own) != once {
		t.Error("the second run changed the configuration")
	}
	r.Run("config", "check", "--strict").OK()

	r.Run("run", "--agent", "scribe", "write")
	if request := model.Requests()[0]; request.Model != "vendor/model.2" || request.Header.Get("Authorization") != "Bearer dummy-gateway-key-0001" {
		t.Errorf("the request was for %s, with %q", request.Model, request.Header.Get("Authorization"))
	}
	if request := model.Requests()[0]; request.Header.Get("X-Token") != "dummy-header-0002" || !strings.Contains(string(request.Body), `"temperature":0.3`) {
		t.Error("the request lacks the profile's header or temperature")
	}
	if _, err := os.Stat(r.Path("a.go")); err == nil {
		t.Error("the mode's fileRegex does not hold")
	}
}

func TestMigrateChoosesTheCurrentProfileUnlessACredentialIsUsable(t *testing.T) {
	t.Parallel()
	for kind, chosen := range map[string]bool{"wellknown": true, "api": false} {
		r := rig.New(t)
		r.Write(filepath.Join(r.Home, ".local/share/kilo/auth.json"), fmt.Sprintf(`{"lab": {"type": %q, "key": "dummy-key"}}`, kind))
		r.Write("export.json", sessionsFixture(t, "testdata/migrate/kilo5-settings.json"))
		if out := r.Run("migrate", "export.json").OK().Stdout; strings.Contains(out, "setting profile") != chosen {
			t.Errorf("with a credential of type %s:\n%s", kind, out)
		}
	}
}
