package session

import (
	"encoding/json"
	"strings"
	"testing"

	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

func open(t testing.TB, dir string) *Store {
	t.Helper()
	store, err := Open(dir)
	testenv.Must(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func drive(t testing.TB, store *Store, info api.Session) *Log {
	t.Helper()
	testenv.Must(t, store.Create(info, nil))
	log, _, err := store.Acquire(info.ID)
	testenv.Must(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

func message(session string, parts ...api.Part) api.Message {
	info := api.MessageInfo{ID: api.NewID("msg"), SessionID: session, Role: api.Assistant, Path: &api.Path{Cwd: "/root", Root: "/root"}}
	for i := range parts {
		parts[i].ID, parts[i].MessageID, parts[i].SessionID = api.NewID("prt"), info.ID, session
	}
	return api.Message{Info: info, Parts: parts}
}

func say(t testing.TB, log *Log, parts ...api.Part) (id string) {
	t.Helper()
	m := message(log.Session.ID, parts...)
	testenv.Must(t, log.Save(&m.Info, m.Parts...))
	return m.Info.ID
}

func call(input, output string) api.Part {
	return api.Part{Type: api.ToolPart, Tool: "bash", CallID: "call_1", State: &api.ToolState{Status: api.Completed, Input: json.RawMessage(input), Output: output}}
}

func listed(t testing.TB, store *Store, query Query) string {
	t.Helper()
	sessions, err := store.List(query)
	testenv.Must(t, err)
	var ids []string
	for _, s := range sessions {
		ids = append(ids, s.ID)
	}
	return strings.Join(ids, " ")
}
