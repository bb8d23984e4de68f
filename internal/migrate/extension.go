package migrate

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"kilogo/internal/config"
	"kilogo/internal/config/jsonc"
	"kilogo/internal/migrate/task"
	"kilogo/internal/session"
)

const extensionID = "kilocode.kilo-code"

// extensionFolders returns the storage folders of Kilo 5: those that the configuration is read from,
// and those of other editors beside them.
func extensionFolders(cfg *config.Config) []string {
	folders := cfg.Kilo5Stores()
	for _, known := range cfg.Kilo5Stores() {
		if filepath.Base(known) != extensionID {
			continue
		}
		editors := filepath.Join(known, "..", "..", "..", "..")
		others, _ := fs.Glob(os.DirFS(editors), "*/User/globalStorage/"+extensionID) // only a malformed pattern fails
		for _, other := range others {
			folders = append(folders, filepath.Join(editors, other))
		}
	}
	slices.Sort(folders)
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return !holdsKilo5(storageOf(folder)) })
}

// storageOf follows the editor's setting that moves Kilo 5's files away from folder.
func storageOf(folder string) string {
	file := filepath.Join(folder, "..", "..", "settings.json")
	data, _ := os.ReadFile(file) // without readable settings, the editor has its defaults too
	settings, _ := jsonc.Parse(file, data, func(string, jsonc.Pos) {})
	if moved := settings.Get("kilo-code.customStoragePath").Str(); filepath.IsAbs(moved) && holdsKilo5(moved) {
		return moved
	}
	return folder
}

func holdsKilo5(folder string) bool {
	return exists(filepath.Join(folder, "tasks")) || exists(filepath.Join(folder, "settings"))
}

func (m *migration) extension(folder string) error {
	storage := storageOf(folder)
	if !holdsKilo5(storage) {
		return errors.New(`it has no folder "tasks" or "settings", so it is not Kilo 5's storage`)
	}
	state, err := readState(folder)
	var index []task.Entry
	if err == nil && state["taskHistory"] != nil {
		err = json.Unmarshal(state["taskHistory"], &index)
	}
	if err != nil {
		m.report("index", "of tasks", Failed, "%v; titles and folders are taken from the tasks themselves", err)
	}
	for _, dir := range slices.Compact([]string{storage, folder}) { // moving the storage leaves older tasks behind
		m.tasks(filepath.Join(dir, "tasks"), index)
	}
	if saved, _ := fs.Glob(os.DirFS(storage), "tasks/*/checkpoints"); len(saved) > 0 {
		m.checkpoints(filepath.Join(storage, saved[0]))
	}
	m.settingsFiles(filepath.Join(storage, "settings"))
	m.globalSettings(state)
	if state["listApiConfigMeta"] != nil {
		m.report("profiles", "of the editor", LeftOut, "they are in its encrypted store; export them (Kilo's Settings > About > Export) and run `kilogo migrate FILE`")
	}
	return nil
}

// readState returns what the editor keeps for the extension, or nothing if that is on another machine.
func readState(folder string) (state session.Record, err error) {
	if found, err := readJSON(filepath.Join(folder, "global-state.json"), &state); found {
		return state, err
	}
	path := filepath.Join(folder, "..", "state.vscdb")
	if !exists(path) {
		return nil, nil
	}
	err = readDatabase(path, func(tx *sql.Tx) error {
		rows, err := table(tx, "SELECT value FROM ItemTable WHERE key = ? COLLATE NOCASE", extensionID)
		for _, row := range rows {
			err = errors.Join(err, json.Unmarshal([]byte(text(row["value"])), &state))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return state, nil
}

func (m *migration) tasks(dir string, index []task.Entry) {
	folders, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.report("tasks", dir, Failed, "%v", err)
	}
	entries := map[string]task.Entry{}
	for _, entry := range index {
		entries[entry.ID] = entry
	}
	unread := map[string]bool{}
	for _, folder := range folders {
		unread[folder.Name()] = folder.IsDir()
	}
	var carry func(id string)
	carry = func(id string) {
		if unread[id] {
			unread[id] = false
			entry := entries[id]
			carry(entry.Parent)
			entry.ID = id
			m.task(filepath.Join(dir, id), entry)
		}
	}
	for _, folder := range folders {
		carry(folder.Name())
	}
}

func (m *migration) task(dir string, entry task.Entry) {
	source := task.Task{Entry: entry}
	name := "of task " + entry.ID
	_, err := readJSON(filepath.Join(dir, "api_conversation_history.json"), &source.History)
	if err != nil {
		m.report("session", name, Failed, "%v", err)
		return
	}
	if _, err := readJSON(filepath.Join(dir, "ui_messages.json"), &source.Events); err != nil {
		m.report("cost", name, Failed, "%v", err)
	}
	if info, err := os.Stat(dir); err == nil && source.Time == 0 {
		source.Time = info.ModTime().UnixMilli()
	}
	archive := source.Archive()
	if len(archive.Messages) == 0 {
		m.report("session", name, LeftOut, "it has no messages")
		return
	}
	m.session(name, archive, nil)
}
