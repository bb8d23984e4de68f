package migrate

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/session"
)

// kiloDatabases returns Kilo 7's databases. Each release channel has its own.
func kiloDatabases(cfg *config.Config) []string {
	if named := cfg.Getenv("KILO_DB"); named != "" && named != ":memory:" {
		if !filepath.IsAbs(named) {
			named = filepath.Join(cfg.Dirs.KiloData, named)
		}
		return []string{named}
	}
	var paths []string
	files, _ := os.ReadDir(cfg.Dirs.KiloData) // Kilo 7 may never have run
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "kilo") && strings.HasSuffix(file.Name(), ".db") {
			paths = append(paths, filepath.Join(cfg.Dirs.KiloData, file.Name()))
		}
	}
	return paths
}

// headingFields says where in an exported session each column of Kilo's session table goes.
var headingFields = [][2]string{
	{"id", "id"}, {"project_id", "projectID"}, {"workspace_id", "workspaceID"}, {"parent_id", "parentID"}, {"slug", "slug"},
	{"directory", "directory"}, {"path", "path"}, {"title", "title"}, {"version", "version"}, {"agent", "agent"}, {"cost", "cost"},
	{"share_url", "share.url"}, {"summary_additions", "summary.additions"}, {"summary_deletions", "summary.deletions"},
	{"summary_files", "summary.files"}, {"tokens_input", "tokens.input"}, {"tokens_output", "tokens.output"},
	{"tokens_reasoning", "tokens.reasoning"}, {"tokens_cache_read", "tokens.cache.read"}, {"tokens_cache_write", "tokens.cache.write"},
	{"time_created", "time.created"}, {"time_updated", "time.updated"}, {"time_compacting", "time.compacting"}, {"time_archived", "time.archived"},
}

// jsonFields is headingFields for the columns that hold JSON.
var jsonFields = [][2]string{
	{"summary_diffs", "summary.diffs"}, {"metadata", "metadata"}, {"revert", "revert"}, {"permission", "permission"}, {"model", "model"},
}

func (m *migration) database(path string) error {
	return readDatabase(path, func(tx *sql.Tx) error {
		// A subagent's session is younger than its parent, which has to be stored first.
		rows, err := table(tx, "SELECT * FROM session ORDER BY time_created, parent_id IS NOT NULL")
		if err != nil {
			return fmt.Errorf("it is damaged, or not a database of Kilo 7: %w", err)
		}
		for _, row := range rows {
			archive, err := readSession(tx, row)
			name := fmt.Sprintf("%s (%s)", text(row["id"]), text(row["title"]))
			if err == nil && len(archive.Messages) == 0 {
				m.report("session", name, LeftOut, "it has no messages")
			} else {
				m.session(name, archive, err)
			}
		}
		m.checkpoints(filepath.Join(filepath.Dir(path), "snapshot"))
		return nil
	})
}

func readSession(tx *sql.Tx, row map[string]any) (session.Archive, error) {
	archive := session.Archive{Info: session.Record{}}
	for _, field := range headingFields {
		if value, present := row[field[0]]; present {
			data, err := json.Marshal(value)
			if err != nil {
				return archive, fmt.Errorf("its %s is damaged: %w", field[0], err)
			}
			setNested(archive.Info, field[1], data)
		}
	}
	for _, field := range jsonFields {
		if data := []byte(text(row[field[0]])); json.Valid(data) {
			setNested(archive.Info, field[1], data)
		} else if len(data) > 0 {
			return archive, fmt.Errorf("its %s is damaged", field[0])
		}
	}
	messages, err := readRecords(tx, "SELECT id, session_id AS sessionID, data FROM message WHERE session_id = ? ORDER BY time_created, id", row["id"])
	if err != nil {
		return archive, err
	}
	parts, err := readRecords(tx, "SELECT id, session_id AS sessionID, message_id AS messageID, data FROM part WHERE session_id = ? ORDER BY id", row["id"])
	byMessage := map[string][]session.Record{}
	for _, part := range parts {
		byMessage[part.Text("messageID")] = append(byMessage[part.Text("messageID")], part)
	}
	for _, info := range messages {
		archive.Messages = append(archive.Messages, session.ArchivedMessage{Info: info, Parts: append([]session.Record{}, byMessage[info.Text("id")]...)})
	}
	return archive, err
}

func setNested(record session.Record, path string, value json.RawMessage) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		record[name] = value
		return
	}
	child := record.Child(name)
	if child == nil {
		child = session.Record{}
	}
	setNested(child, rest, value)
	record.Set(name, child)
}

// readRecords returns each row's data, with the row's other columns as further fields.
func readRecords(tx *sql.Tx, query string, id any) ([]session.Record, error) {
	rows, err := table(tx, query, id)
	records := make([]session.Record, len(rows))
	for i, row := range rows {
		if json.Unmarshal([]byte(text(row["data"])), &records[i]) != nil || records[i] == nil {
			return nil, fmt.Errorf("its record %s is damaged", text(row["id"]))
		}
		delete(row, "data")
		for name, value := range row {
			records[i].Set(name, text(value))
		}
	}
	return records, err
}
