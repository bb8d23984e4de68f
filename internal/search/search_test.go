package search

import (
	"bytes"
	"os"
	"regexp"
	"regexp/syntax"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
)

// The prefilter and the rewriting of patterns must change no result.
func TestAgreesWithRegexpOnEachLine(t *testing.T) {
	atoms := rapid.SampledFrom([]string{
		"abc", "ABC", "cab", "a", "b", "é", "Éab", ".", `\s`, `[^a]`, `\w+`, ".*", "^", "$", `\b`, "|", "(abc|bca)", "(?:abc)?",
		"(cab)+", "(?i:bca)", "(?s:.)", `\A`, `\z`, "x*", "abcabc", "(abc|bca|cab|Éab)", "(abcab |cabcabc)", `[]\w]`, `\Q\w\E`, `\w{0,70}`,
	})
	words := rapid.SampledFrom([]string{"abc", "ABC", "a", "b", "c", "é", "É", " ", "\n", "\n", "\r\n"})
	testenv.Property(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(atoms, 1, 4).Draw(t, "pattern"), "")
		text := strings.Repeat(strings.Join(rapid.SliceOf(words).Draw(t, "text"), ""), rapid.SampledFrom([]int{1, 90}).Draw(t, "copies"))
		if strings.Contains(source, `\w`) || strings.Contains(source, `\b`) { // to the oracle, é is no letter
			source, text = strings.NewReplacer("é", "€", "É", "€").Replace(source), strings.NewReplacer("é", "€", "É", "€").Replace(text)
		}
		if strings.Count(source, "$")+strings.Count(source, `\z`) > 0 && strings.Contains(source, `\b`) {
			text = strings.ReplaceAll(text, "\r", "") // a \b after the end sees the carriage return
		}
		ignoreCase := rapid.Bool().Draw(t, "ignoreCase")
		pattern, err := Compile(source, false, ignoreCase)
		if err != nil {
			t.Fatal(err)
		}
		if ignoreCase {
			source = "(?i)" + source
		}
		oracle := regexp.MustCompile(source)
		var want, got []int
		for i, line := range slices.Collect(strings.Lines(text)) {
			if oracle.MatchString(strings.TrimRight(line, "\r\n")) {
				want = append(want, i+1)
			}
		}
		matches, err := Query{Pattern: pattern, Limit: 1 << 30}.Scan(t.Context(), strings.NewReader(text))
		for _, match := range matches {
			got = append(got, match.Line)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got lines %v, %v; want %v", got, err, want)
		}
	})
}

func TestMatchesAcrossBufferEdges(t *testing.T) {
	for _, source := range []string{"needle", "n..d.e"} {
		pattern, _ := Compile(source, false, false)
		for _, offset := range []int{chunkSize - 3, chunkSize, maxLine - 3, maxLine - 100, maxLine + 5} {
			for _, filler := range []string{"x", "xxxxxxx\n"} {
				before := strings.Repeat(filler, offset)[:offset]
				text := before + "needle" + strings.Repeat("y", 9000) + "\nneedle"
				matches, err := Query{Pattern: pattern, Limit: 9}.Scan(t.Context(), strings.NewReader(text))
				line := strings.Count(before, "\n") + 1
				if err != nil || len(matches) != 2 || matches[0].Line != line || matches[1].Line != line+1 ||
					!strings.Contains(matches[0].Text, "needle") || len(matches[0].Text) > 2*MaxLineShown {
					t.Errorf("%q at %d after %q: got %.80v, %v", source, offset, filler, matches, err)
				}
			}
		}
	}
}

func TestLowerASCII(t *testing.T) {
	for b := range 256 {
		want := byte(b)
		if 'A' <= b && b <= 'Z' {
			want += 'a' - 'A'
		}
		if got := lowerASCII(nil, bytes.Repeat([]byte{byte(b)}, 11)); !bytes.Equal(got, bytes.Repeat([]byte{want}, 11)) {
			t.Errorf("%#x became %x", b, got)
		}
	}
}

func TestWordsOfAnyScript(t *testing.T) {
	for source, want := range map[string]int{`\bслово\b`: 1, `^\w+ \d$`: 2, `\bt\b`: 0, `[^\W\d]{7}`: 3, `\w{0,70}é\s`: 2, `\s$`: 0, `[\r\n]`: 1} {
		pattern, err := Compile(source, false, false)
		if err != nil {
			t.Fatal(err)
		}
		matches, _ := Query{Pattern: pattern, Limit: 9}.Scan(t.Context(), strings.NewReader("«слово»\r\nété ٤\nсловом_\n"))
		if len(matches) != min(want, 1) || want > 0 && matches[0].Line != want {
			t.Errorf("%s: got %v, want line %d", source, matches, want)
		}
	}
}

// On ASCII, a pattern for any script must mean what the plain one does.
func FuzzWide(f *testing.F) {
	for _, source := range []string{`\w+\b`, `[]\w-]\B`, `[^\W\d]`, `\Q\w[\E\s`, `[[:alpha:]\S]$`, `\\w\D`, `(?i)^[\W-a]`} {
		f.Add(source, `a\w[ -1]`)
	}
	f.Fuzz(func(t *testing.T, source, line string) {
		oracle, err := regexp.Compile(source)
		if err != nil || !isASCII([]byte(line)) || strings.ContainsAny(line, "\r\n\v") || len(source) > 40 {
			return
		}
		if _, err := parse(source, syntax.Perl); err != nil { // it has a line break
			return
		}
		w, err := newWide(source, syntax.Perl&^syntax.OneLine)
		if err != nil || w != nil && w.find([]byte(line)) >= 0 != oracle.MatchString(line) {
			t.Fatalf("%q on %q: %v", source, line, err)
		}
	})
}

func TestProcIsNotEntered(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has this /proc")
	}
	root, err := os.Open("/")
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	tree := Tree{Root: root, Path: "/", Hidden: func(path string, _ bool) bool { return !strings.HasPrefix(path, "/proc") }}
	if paths, unreadable, err := tree.Files(t.Context(), nil, 1); len(paths) > 0 || unreadable != 1 || err != nil {
		t.Errorf("got %q, %d unreadable, %v", paths, unreadable, err)
	}
}
