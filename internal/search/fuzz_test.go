package search

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzScan holds the prefilters and the cutting into lines to what the standard library matches.
func FuzzScan(f *testing.F) {
	f.Add(`(foo|ba[rz])+\d`, "foo1\nbar\nbaz2\n", false)
	f.Add(`^ab?c$|x{2,}`, "AC\n\nxX", true)
	f.Fuzz(func(t *testing.T, source, text string, ignoreCase bool) {
		if len(source) > 40 || !isASCII([]byte(source+text)) || strings.ContainsAny(text, "\x00\r\v") || strings.HasPrefix(text, "%PDF-") {
			return
		}
		pattern, err := Compile(source, false, ignoreCase)
		oracle, oracleErr := regexp.Compile(map[bool]string{true: "(?i)"}[ignoreCase] + source)
		if err != nil || oracleErr != nil {
			return
		}
		matches, err := Query{Pattern: pattern, Limit: len(text) + 1}.Scan(t.Context(), strings.NewReader(text))
		number := 0
		for line := range strings.Lines(text) {
			number++
			found := len(matches) > 0 && matches[0].Line == number
			if found != oracle.MatchString(strings.TrimSuffix(line, "\n")) {
				t.Fatalf("%q in line %d of %q: found is %v, %v", source, number, text, found, err)
			} else if found {
				matches = matches[1:]
			}
		}
		if len(matches) > 0 {
			t.Errorf("%q in %q: %v is no line", source, text, matches)
		}
	})
}

func FuzzGlob(f *testing.F) {
	f.Add("src/**/*.{ts,tsx}", "src/a/b.ts")
	f.Add("./[a-c]?/", "ab")
	f.Fuzz(func(t *testing.T, pattern, file string) {
		glob, err := ParseGlob(pattern)
		opposite, oppositeErr := ParseGlob("!" + pattern)
		if SplitGlob(pattern); err != nil || oppositeErr != nil || glob.negated || len(pattern)+len(file) > 100 {
			return
		}
		if glob.selects(file, false) == opposite.selects(file, false) {
			t.Errorf("%q and its opposite agree on %q", pattern, file)
		}
	})
}
