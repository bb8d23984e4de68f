package auth

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func testStore(dir, profile string) *Store {
	return NewStore(Options{
		Dir: dir, KiloDir: filepath.Join(dir, "kilo"), Profile: profile, Secret: func(...string) {},
		Getenv: func(name string) string { return map[string]string{"KILOGO_KEYCHAIN": "off"}[name] },
	})
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for i := range 12 {
		writers.Go(func() {
			if _, _, err := testStore(dir, fmt.Sprint("profile", i%2)).Put(t.Context(), fmt.Sprint("p", i), Credential{Type: API, Key: "k"}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if entries, err := testStore(dir, "").List(); err != nil || len(entries) != 12 {
		t.Fatalf("got %v, %v", entries, err)
	}
}

func TestUnreadableFileIsKeptAndNotQuoted(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"profiles\": sk-secret}":    "line 2 is not valid JSON",
		`{"profiles": "sk-secret"}`:      "line 1 has a value of the wrong type",
		`{"version": 2, "profiles": []}`: "newer kilogo",
	} {
		store := testStore(t.TempDir(), "")
		if err := os.WriteFile(store.path(), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, err := store.Put(t.Context(), "openai", Credential{Type: API, Key: "k"})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-secret") {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
		if after, _ := os.ReadFile(store.path()); string(after) != content {
			t.Errorf("%q became %q", content, after)
		}
	}
}

// Every later release must open this.
func TestFormatVersion1(t *testing.T) {
	store := testStore(t.TempDir(), "work")
	content := "\uFEFF" + `{"version": 1, "profiles": {"work": {` + "\r\n" + `
		"openai": {"type": "oauth", "access": "a", "refresh": "r", "expires": 1700000000000, "accountId": "acc"},
		"xai": {"type": "api", "keychain": "xai ABCDEFGH"}}}}`
	if err := os.WriteFile(store.path(), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Get(t.Context(), "openai"); err != nil || got.Token() != "a" || got.AccountID != "acc" || got.Place != File {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := store.Get(t.Context(), "xai"); err == nil || !strings.Contains(err.Error(), "system keychain") {
		t.Errorf("without a keychain, got %v", err)
	}
}
