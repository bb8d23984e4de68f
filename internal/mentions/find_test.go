package mentions

import (
	"slices"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for text, want := range map[string][]string{
		"@a.go, @b/. and @a.go":                  {"a.go", "b/"},
		`@my\ file @"other file"`:                {"my file", "other file"},
		"(see @app/(shop)/page.tsx).":            {"app/(shop)/page.tsx"},
		"@https://example.org/a_(b)?c=1!":        {"https://example.org/a_(b)?c=1"},
		"@a.go's bug\r\n@b.go\u00a0@c.go。":       {"a.go", "b.go", "c.go"},
		`me@example.org \@off @ alone`:           nil,
		"`x @code` and\n```\n@decorator\n``` @y": {"y"},
	} {
		if got := find(text); !slices.Equal(got, want) {
			t.Errorf("%q mentions %q, want %q", text, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("@a\\ b (@c) `@d` @\"e f\"")
	f.Fuzz(func(t *testing.T, text string) {
		for _, target := range find(text) {
			if target == "" || !strings.Contains(text, target) && !strings.Contains(text, `\ `) {
				t.Errorf("%q is not in %q", target, text)
			}
		}
	})
}
