package session

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"kilogo/internal/api"
	"kilogo/internal/testenv"
)

func TestListSelectsByFolderLevelAndTime(t *testing.T) {
	store := open(t, t.TempDir())
	for i, s := range []api.Session{
		{ID: "top", Directory: "/p"}, {ID: "below", Directory: "/p/sub"}, {ID: "beside", Directory: "/p2"},
		{ID: "child", Directory: "/p", ParentID: "top"},
	} {
		s.Time.Updated = int64(i + 1)
		testenv.Must(t, store.Create(s, nil))
	}
	for query, want := range map[Query]string{
		{}: "beside below top", {Limit: 1}: "beside", {Directory: "/p"}: "top", {Within: "/p"}: "below top",
		{Within: "/"}: "beside below top", {Parent: "top"}: "child", {Nested: true, Since: 3}: "child beside", {Before: 2}: "top",
	} {
		if got := listed(t, store, query); got != want {
			t.Errorf("%+v: got %q, want %q", query, got, want)
		}
	}
}

func TestSearchFindsWhatAPersonRemembers(t *testing.T) {
	store := open(t, t.TempDir())
	testenv.Must(t, store.Create(api.Session{ID: "other", Title: "Unrelated"}, nil))
	log := drive(t, store, api.Session{ID: "a", Title: "Fix the Café login 🚀"})
	say(t, log, api.Part{Type: api.TextPart, Text: "Why does parseHTTPHeader drop max_retry_count? 请修复登录页面 ログインページ Привет हिन्दी"})
	testenv.Must(t, store.Index(0))
	say(t, log, call(`{"command":"go test -run Flaky ./internal/auth/store.go"}`, "outputword"),
		call(`{"patchText":"*** Begin Patch\n*** Add File: docs/zebra.md\n+patchbody\n*** End Patch"}`, ""),
		call(`"not an object"`, ""), api.Part{Type: api.TextPart, Synthetic: true, Text: "syntheticword"})
	for _, text := range []string{
		"cafe", "LOGIN", "log", "parseHTTPHeader", "parsehttp", "HTTPHeader", "header", "max_retry_count", "retry_count", "登录", "修",
		"ページ", "привет", "हिन्दी", "auth/store.go", "-run", "zebra.md", "login flaky 页面", `"login`, "login*", "(login)", "login\x00", "🚀", "login &&",
	} {
		if got := listed(t, store, Query{Search: text}); got != "a" {
			t.Errorf("%q: got %q", text, got)
		}
	}
	for _, text := range []string{
		"outputword", "syntheticword", "patchbody", "录登", "login absent", "login OR unrelated", "NOT login", "words:login", "NEAR(a b)", `"`, "*", "%", "'; --",
	} {
		if got := listed(t, store, Query{Search: text}); got != "" {
			t.Errorf("%q: got %q, want nothing", text, got)
		}
	}
	if _, err := store.List(Query{Search: strings.Repeat("a ", 33)}); err == nil {
		t.Error("an endless search was accepted")
	}
}

func TestRenameOutlivesTheDrivingProcess(t *testing.T) {
	store := open(t, t.TempDir())
	log := drive(t, store, api.Session{ID: "a", Title: "before"})
	testenv.Must(t, store.Index(0))
	testenv.Must(t, store.Rename("a", "after"))
	testenv.Must(t, log.Touch())
	if old, now := listed(t, store, Query{Search: "before"}), listed(t, store, Query{Search: "after"}); old != "" || now != "a" || log.Session.Title != "after" {
		t.Errorf("old title finds %q, new title %q, and the log has %q", old, now, log.Session.Title)
	}
}

func TestForkBeforeAMessage(t *testing.T) {
	store := open(t, t.TempDir())
	log := drive(t, store, api.Session{ID: "a", Title: "Plan"})
	first := say(t, log, api.Part{Type: api.TextPart, Text: "one"})
	say(t, log, api.Part{Type: api.CompactionPart, TailStartID: first})
	third := say(t, log, api.Part{Type: api.TextPart, Text: "three"})
	testenv.Must(t, store.ForkBefore("a", third, api.Session{ID: "b"}))
	info, got, err := store.Read("b")
	testenv.Must(t, err)
	if info.Title != "Plan (fork)" || len(got) != 2 || got[0].Text() != "one" || got[0].Info.ID == first || !got[0].Info.Copied ||
		got[1].Parts[0].TailStartID != got[0].Info.ID || got[1].Parts[0].SessionID != "b" {
		t.Errorf("got %+v %+v", info, got)
	}
	if store.ForkBefore("a", "msg_absent", api.Session{ID: "c"}) == nil {
		t.Error("forked at an unknown message")
	}
}

func TestDeleteTakesAWholeFamilyOrNoneOfIt(t *testing.T) {
	store := open(t, t.TempDir())
	testenv.Must(t, store.Create(api.Session{ID: "kept"}, nil))
	testenv.Must(t, store.Create(api.Session{ID: "parent"}, nil))
	child := drive(t, store, api.Session{ID: "child", ParentID: "parent"})
	say(t, child, api.Part{Type: api.TextPart, Text: "gone"})
	testenv.Must(t, store.Index(0))
	var forgotten []string
	forget := func(id string, roots []string) error {
		forgotten = append(forgotten, id+strings.Join(roots, ""))
		return nil
	}
	if err := store.Delete("parent", forget); !errors.Is(err, ErrBusy) || forgotten != nil {
		t.Fatalf("got %v, forgot %v", err, forgotten)
	}
	testenv.Must(t, child.Close())
	if store.Delete("parent", func(string, []string) error { return errors.New("no") }) == nil {
		t.Fatal("deleted a session whose checkpoints stay")
	}
	testenv.Must(t, store.Delete("parent", forget))
	if got := listed(t, store, Query{Nested: true}); got != "kept" || !slices.Equal(forgotten, []string{"parent", "child/root"}) {
		t.Errorf("%q are left, forgot %v", got, forgotten)
	}
	say(t, drive(t, store, api.Session{ID: "next"}), api.Part{Type: api.TextPart, Text: "fresh"})
	if got := listed(t, store, Query{Search: "fresh"}); got != "next" {
		t.Errorf("entries that took the place of deleted ones are not found: %q", got)
	}
}
