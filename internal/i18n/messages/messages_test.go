package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"kilogo/internal/i18n"
)

const repository = "../../.."

func TestEveryLanguageMatchesTheSource(t *testing.T) {
	used, err := extract(repository)
	if err != nil || len(used) == 0 {
		t.Fatalf("found %d messages: %v", len(used), err)
	}
	for _, language := range i18n.Offered() {
		if language.Code == i18n.English {
			continue
		}
		t.Run(language.Code, func(t *testing.T) {
			translations := i18n.Load(language.Code).Messages
			if missing := keysOnlyIn(used, translations); len(missing) > 0 {
				t.Errorf("missing (docs/languages.md says how to add them): %q", missing)
			}
			if unused := keysOnlyIn(translations, used); len(unused) > 0 {
				t.Errorf("unused: %q", unused)
			}
			if err := checkAll(translations); err != nil {
				t.Error(err)
			}
		})
	}
}

func keysOnlyIn(first, second map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(first)), func(key string) bool { return second[key] != "" })
}

func TestCheck(t *testing.T) {
	const message = "Saved {path} in AGENTS.md; /undo or `kilogo serve` for {name}, and/or more."
	for translation, good := range map[string]bool{
		"{name}：/undo、`kilogo serve`、AGENTS.md、{path}":         true,
		"{name} /undo `kilogo serve` AGENTS.md":                false,
		"{name} /undo `kilogo serve` AGENTS.md {pfad}":         false,
		"{name} /undo `kilogo serve` AGENTS.md {path} {count}": false,
		"{name} /zurück `kilogo serve` AGENTS.md {path}":       false,
		"{name} /undo `kilogo dienen` AGENTS.md {path}":        false,
		"{name} /undo `kilogo serve` AGENTS.md \u202e{path}":   false,
		" ": false,
	} {
		if err := check(message, translation); (err == nil) != good {
			t.Errorf("%q: %v", translation, err)
		}
	}
}

func TestFindingMessages(t *testing.T) {
	inFunction := func(body string) ([]string, error) { return inGo("package p\nfunc f() {" + body + "}") }
	for _, each := range []struct {
		find   func(string) ([]string, error)
		source string
		want   []string // nil for an error
	}{
		{inFunction, "i18n.T(`A \"b\" {c}`, \"c\", i18n.Count(n, \"{count} d\", \"{count} ds\")); other.T(x)", []string{`A "b" {c}`, "{count} ds"}},
		{inFunction, `i18n.T("A " + b)`, nil},
		{inFunction, `i18n.T("A {b}", "c", 1)`, nil},
		{inFunction, `i18n.T("A {b}", "b")`, nil},
		{inTypeScript, "t(\n  \"A's\",\n); split(x); list.t(y); vscode.l10n.t('B \"{c}\"', { c: t(\"C\") })", []string{"A's", `B "{c}"`, "C"}},
		{inTypeScript, `{rich("A {b}", { b })}{counted(f(a, b), "{count} d", "{count} ds")}`, []string{"A {b}", "{count} ds"}},
		{inTypeScript, `t("A" + b)`, nil},
		{inTypeScript, "t(`A ${b}`)", nil},
	} {
		if got, err := each.find(each.source); !slices.Equal(got, each.want) || (err != nil) != (each.want == nil) {
			t.Errorf("%s: got %q, %v", each.source, got, err)
		}
	}
}

func TestEditorGetsOnlyItsOwnMessages(t *testing.T) {
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, extensionSource), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{extensionSource + "/a.ts": `l10n.t("Language")`, manifestTexts: `{"open": "Settings"}`} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := writeForEditor(root, root); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]map[string]string{"l10n/bundle.l10n.de.json": {"Language": "Sprache"}, "package.nls.de.json": {"open": "Einstellungen"}} {
		var got map[string]string
		if err := readJSON(filepath.Join(root, name), &got); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s holds %v: %v", name, got, err)
		}
	}
}
