package policy

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
)

// byRegexp states what a pattern means in another way.
func byRegexp(pattern, text string) bool {
	bare, open := strings.CutSuffix(strings.ReplaceAll(pattern, `\`, "/"), " *")
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(bare))
	if open {
		expression += "( .*)?"
	}
	return regexp.MustCompile("(?s)^" + expression + "$").MatchString(strings.ReplaceAll(text, `\`, "/"))
}

func FuzzMatch(f *testing.F) {
	for _, pattern := range []string{"", "*", "git *", "git*", "g?t", "*.env", `a\*`, "?", "*a*b"} {
		for _, text := range []string{"", "git", "git a\nb", "gitk", "a/.env", `a\b`, "é", "*"} {
			f.Add(pattern, text)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		got := match(pattern, text)
		if utf8.ValidString(pattern) && utf8.ValidString(text) && len(pattern) < 200 && got != byRegexp(pattern, text) {
			t.Errorf("match(%q, %q) = %v", pattern, text, got)
		}
		New(Options{Rules: []Rule{{Permission: "*", Pattern: pattern, Action: Ask}}}).Decide([]Access{Read(text), Command(text, "")})
	})
}

func TestAHoleHidesNoMatch(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		pattern := rapid.StringOfN(rapid.RuneFrom([]rune("aé *?")), 0, 6, -1).Draw(t, "pattern")
		piece := rapid.StringOfN(rapid.RuneFrom([]rune("aé ")), 0, 3, -1)
		before, hidden, after := piece.Draw(t, "before"), piece.Draw(t, "hidden"), piece.Draw(t, "after")
		text := before + hidden + after
		matches := byRegexp(pattern, text)
		if match(pattern, text) != matches || mightMatch(pattern, text) != matches || matches && !mightMatch(pattern, before+hole+after) {
			t.Fatalf("%q against %q, which should give %v", pattern, text, matches)
		}
	})
}
