package search_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

var trees = flag.Int("trees", 3, "how many random trees to compare on")

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// search is a call of grep or, with Glob, of glob.
type search struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitempty"`
	Include    string `json:"include,omitempty"`
	Literal    bool   `json:"literal,omitempty"`
	IgnoreCase bool   `json:"ignoreCase,omitempty"`
	Limit      int    `json:"limit,omitempty"`
	Glob       string `json:"-"`
}

func (s search) step() string {
	tool := "grep"
	if s.Limit = 2000; s.Glob != "" {
		tool, s = "glob", search{Pattern: s.Glob, Path: s.Path}
	}
	arguments, _ := json.Marshal(s) // strings and numbers always encode
	return fmt.Sprintf("call %s %s\n", tool, arguments)
}

var matchLine = regexp.MustCompile(`^(\d+): `)

// parse returns the tool's matches, sorted: paths, with ":line" for grep.
func (s search) parse(output string) (matches []string) {
	path := ""
	for line := range strings.SplitSeq(strings.TrimSuffix(output, "\n"), "\n") {
		if number := matchLine.FindStringSubmatch(line); number != nil {
			matches = append(matches, path+":"+number[1])
		} else if path = line; s.Glob != "" && !strings.HasPrefix(line, "[No matches") {
			matches = append(matches, path)
		}
	}
	return slices.Sorted(slices.Values(matches))
}

// ripgrep returns its matches in the same form, and the time that it took.
func (s search) ripgrep(t testing.TB, r *rig.Rig) (matches []string, took time.Duration) {
	args := []string{"--no-config", "--hidden", "--no-require-git", "--null"}
	if glob := s.Glob + s.Include; glob != "" {
		args = append(args, "--glob", glob)
	}
	args = append(args, "--glob", "!.git")
	if s.Glob != "" {
		args = append(args, "--files")
	} else {
		args = append(args, "--line-number", "--regexp", s.Pattern)
		// With these it is slower, so it gets them only where they matter.
		for option, on := range map[string]bool{"--fixed-strings": s.Literal, "--ignore-case": s.IgnoreCase, "--crlf": !isBenchmark(t)} {
			if on {
				args = append(args, option)
			}
		}
	}
	if s.Path != "" {
		args = append(args, s.Path)
	}
	rg := exec.Command(testenv.Program(t, "rg"), args...)
	rg.Dir, rg.Env = r.Dir, r.Env
	began := time.Now()
	result := r.Finish(rg)
	if took = time.Since(began); result.Code > 1 && !strings.Contains(result.Stderr, "No files were searched") {
		t.Fatalf("rg %q: %s", args, result)
	}
	if s.Glob != "" {
		return slices.Sorted(strings.FieldsFuncSeq(result.Stdout, func(r rune) bool { return r == 0 })), took
	}
	for line := range strings.Lines(result.Stdout) {
		path, rest, _ := strings.Cut(line, "\x00")
		number, _, _ := strings.Cut(rest, ":")
		matches = append(matches, path+":"+number)
	}
	return slices.Sorted(slices.Values(matches)), took
}

func isBenchmark(t testing.TB) bool {
	_, is := t.(*testing.B)
	return is
}

type dice struct{ *rand.Rand }

func (d dice) pick(options ...string) string { return options[d.IntN(len(options))] }

func (d dice) join(most int, separator string, options ...string) string {
	parts := make([]string, 1+d.IntN(most))
	for i := range parts {
		parts[i] = d.pick(options...)
	}
	return strings.Join(parts, separator)
}

func (d dice) folder() string {
	return d.pick("", "", "src/", "src/deep/", "src/deep/er/", "lib/", "lib/gen/", ".hidden/", "a b/")
}

// content returns a file in one of the forms in which files are saved.
func (d dice) content() string {
	text := ""
	for range d.IntN(12) * (1 + 5*(d.IntN(10)/9)) {
		text += d.join(5, "", "foo", "Foo", "FOO", "bar", "barfoo", "été", "ÉTÉ", "größe", "слово", "名前", "😀", "x1", "42", "٤٢", "_", "a.b", "(", " ", " ", "\t", "\u00a0") + "\n"
	}
	switch d.IntN(12) {
	case 0, 1:
		return strings.ReplaceAll(text, "\n", "\r\n")
	case 2:
		return "\ufeff" + text
	case 3, 4:
		order := []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian}[d.IntN(2)]
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text) // it holds any text
		return encoded
	case 5:
		return "foo\x00bar\n" + text
	case 6:
		return text + "foo without a line break"
	case 7:
		return text + "caf\xe9 foo in Latin-1\n"
	}
	return text
}

func (d dice) plant(r *rig.Rig) {
	for range 50 {
		r.Write(d.folder()+d.pick("main", "Main", "util", "keep", ".dot", "naïve")+d.pick(".go", ".go", ".ts", ".log", ".txt"), d.content())
	}
	for range 6 {
		rules := d.join(3, d.pick("\n", "\r\n"), "*.log", "!keep.*", "!*.log", "gen/", "/util.go", "deep/er", "**/deep/*.ts", "M*", "# main.go", "*.t?t", "!main.txt",
			"lib/**/keep.go", "[a-m]*.ts", "util.ts ", ".dot.*")
		r.Write(d.folder()+d.pick(".gitignore", ".gitignore", ".ignore", ".rgignore"), rules+"\n")
	}
	r.Git("init", "-q")
	r.Write(".git/info/exclude", "naïve.go\n")
	r.Write("src/plain.go", "foo\n")
}

func (d dice) search() search {
	glob := d.pick("*.go", "*.{go,ts}", "main.*", "src/**/*.ts", "**/deep/*", "src/*.go", "[mM]ain.??", "*", "!src", "!deep/", "!*.go", "!src/*")
	switch d.IntN(8) {
	case 0:
		return search{Glob: glob}
	case 1:
		return search{Pattern: d.pick("a.b", "(", "foo ", "Été", "ÖSSE", "СЛОВО", "😀"), Literal: true, IgnoreCase: d.IntN(2) == 0}
	}
	s := search{IgnoreCase: d.IntN(3) == 0}
	s.Pattern = d.pick("", "", "", "^", `\b`) + d.join(3, "", "foo", "bar", "été", "слово", "(foo|bar|42)", "(barfoo|größe|слово|foofoo)", "(foo|bar|été|a.b|名前)", "(?:foo)?x", ".", ".*o", `\w`, `\w+`, `\w{4}`, `\W`, `\d+`, `\D`,
		`\s`, `\S+`, `[\w.]`, `[^\s\d]`, `[a-f]{2}`, `[^o]`, `\p{Cyrillic}`, `o\B`, `\(`, "[[:upper:]]") + d.pick("", "", "", "$", `\b`)
	if d.IntN(5) == 0 {
		s.Include = glob
	}
	return s
}

func TestSameMatchesAsRipgrep(t *testing.T) {
	testenv.Program(t, "rg")
	for seed := range uint64(*trees) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, d := rig.New(t), dice{rand.New(rand.NewPCG(seed, 0))}
			d.plant(r)
			check(t, os.Symlink("src", r.Path("linked")))
			check(t, os.Symlink("src/plain.go", r.Path("linked.go")))
			searches, script := []search{{Glob: "*"}}, ""
			for range 80 {
				if next := d.search(); next != searches[len(searches)-1] {
					searches = append(searches, next)
				}
			}
			for _, each := range searches {
				script += each.step()
			}
			r.Script(script + "say done")
			events := r.Run("run", "--format", "json", "search").OK().Events("tool_use")
			// Its --glob brings back ignored files, and the tools' patterns do not.
			listed, _ := search{Glob: "!.git"}.ripgrep(t, r)
			total := 0
			for i, each := range searches {
				want, _ := each.ripgrep(t, r)
				want = slices.DeleteFunc(want, func(match string) bool { return !slices.Contains(listed, strings.Split(match, ":")[0]) })
				state := events[i].Part.State
				got := each.parse(state.Output)
				if total += len(got); !slices.Equal(got, want) || state.Error != "" {
					t.Errorf("%s%sonly the tool has %q\nonly ripgrep has %q", each.step(), state.Error, lacking(r, got, want), lacking(r, want, got))
				}
			}
			if total < len(searches) {
				t.Errorf("only %d matches were compared", total)
			}
		})
	}
}

// lacking describes the first few of matches that others lacks.
func lacking(r *rig.Rig, matches, others []string) (described []string) {
	for _, match := range matches {
		if path, _, _ := strings.Cut(match, ":"); !slices.Contains(others, match) && len(described) < 2 {
			content, _ := os.ReadFile(r.Path(path)) // what is no path shows as such
			described = append(described, match, string(content))
		}
	}
	return described
}
