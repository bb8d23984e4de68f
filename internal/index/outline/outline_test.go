package outline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"kilogo/internal/index/grammar"
	"kilogo/internal/testenv"
)

func spell(definitions []Definition) string {
	var parts []string
	for _, d := range definitions {
		parts = append(parts, fmt.Sprintf("%s%s %d-%d", strings.Repeat(">", d.Depth), d.Name, d.Start, d.End))
	}
	return strings.Join(parts, ", ")
}

func TestGo(t *testing.T) {
	for source, want := range map[string]string{
		"package p\n\n// T is.\ntype T[K any] struct {\n}\n\n//line x.go:90\n\nfunc (t *T[K]) Get() {\n}\nconst (\n\t// A is.\n\tA = 1\n)\nvar _ = 1\n": "T 3-5, T.Get 9-10, A 12-13",
		"package p\nfunc a() {}\nfunc b() {\n":                                          "a 2-2, b 3-3",
		"package p\nfunc a() {}\nfunc b() {\n" + strings.Repeat("f(a b)\n", 12) + "}\n": "a 2-2, b 3-16",
		"no Go at all": "",
	} {
		if got, err := new(Parser).Definitions(t.Context(), "a.go", source); err != nil || spell(got) != want {
			t.Errorf("got %q, %v; want %q", spell(got), err, want)
		}
	}
}

func TestGoNestedPastReason(t *testing.T) {
	for _, piece := range []string{"(", "-", "a+", "[]", "func(){", "{"} {
		if _, err := new(Parser).Definitions(t.Context(), "a.go", "package p\nvar v = "+strings.Repeat(piece, (MaxSize-20)/len(piece))); err != nil {
			t.Error(piece, err)
		}
	}
}

func needTreeSitter(t *testing.T) *Parser {
	testenv.Need(t, grammar.Available, "a build with cgo")
	parser := &Parser{}
	t.Cleanup(parser.Close)
	return parser
}

func TestTreeSitterLanguages(t *testing.T) {
	parser := needTreeSitter(t)
	for _, c := range [][3]string{
		{"a.ts", "/** Doc. */\nexport class A<T> {\n  // m\n  m(): void {\n    const inner = () => 1\n  }\n  f = () => 2\n}\nexport const g = async (x: number) => {\n}\ninterface I { a: 1 }\nconst n = <number>m\nnamespace N { export function h() {} }\n",
			"A 1-8, >m 3-6, >f 7-7, g 9-10, I 11-11, n 12-12, N 13-13, >h 13-13"},
		{"a.tsx", "export default function App() {\n  return <p>é</p>\n}\n", "App 1-3"},
		{"a.js", "// Doc.\nexport default async () => {\n  function inner() {}\n}\n", "default 1-4"},
		{"b.js", "export default class {\n  m() {}\n}\n", "default 1-3, >m 2-2"},
		{"c.js", "export default {\n  m() {}\n}\n", "m 2-2"},
		{"a.jsx", "let x = 1 // of x\nfunction* gen() {}\nexports.run = function () {\n  return <a/>\n};\n(function () {\n  function hidden() {}\n})()\nconst { y } = z\n", "x 1-1, gen 2-2, exports.run 3-5, hidden 7-7"},
		{"a.py", "# Doc.\n@wrap\nclass A:\n    def m(self):\n        def inner(): pass\n\n    @property\n    async def n(self): pass\n\ndef f():\n    pass\n", "A 1-8, >m 4-5, >n 7-8, f 10-11"},
		{"a.rs", "/// Doc.\n#[derive(Debug)]\npub struct S;\nimpl Tr for S {\n    fn m(&self) {}\n}\nmod t { const C: u8 = 1; }\nstatic V: u8 = 1;\nmacro_rules! m { () => {} }\n", "S 1-3, S 4-6, >m 5-5, t 7-7, >C 7-7, V 8-8, m 9-9"},
		{"A.java", "/** Doc. */\nclass A {\n  A() {}\n  @Override\n  public int m() { return 1; }\n  record R(int x) {}\n}\n", "A 1-7, >A 3-3, >m 4-5, >R 6-6"},
		{"a.c", "// Doc.\nstatic char *f(struct s *p) {\n  return 0;\n}\nstruct s { int a; };\ntypedef int (*fn)(void);\nint proto(void);\nint (*pointer)(void);\n#define M(x) x\n", "f 1-4, s 5-5, fn 6-6, proto 7-7, M 9-9"},
		{"a.cpp", "namespace n {\ntemplate <class T>\nclass A {\n  void m();\n  int field;\n};\nT &A::get() const {\n}\n}\n", "n 1-9, >A 2-6, >>m 4-4, >A::get 7-8"},
		{"a.rb", "# Doc.\nmodule M\n  class A < B\n    def m\n    end\n    def self.s; end\n  end\nend\n", "M 1-8, >A 3-7, >>m 4-5, >>s 6-6"},
		{"a.php", "<p>text</p><?php\n/** Doc. */\nclass A {\n  public function m() {}\n}\nfunction f() {}\n", "A 2-5, >m 4-4, f 6-6"},
		{"broken.py", "def a():\n    pass\n)))\ndef b():\n    pass\n", "a 1-2, b 4-5"},
		{"long.py", "x = '" + strings.Repeat("é", 9000) + "'\ndef größe(): pass\n", "größe 2-2"},
		{"deep.js", strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + "\nfunction f() {}", "f 2-2"},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			if got, err := parser.Definitions(t.Context(), c[0], strings.ReplaceAll(c[1], "\n", ending)); err != nil || spell(got) != c[2] {
				t.Errorf("%s %q:\n got %s, %v\nwant %s", c[0], ending, spell(got), err, c[2])
			}
		}
	}
}

func TestAParsersFailureCostsOneFile(t *testing.T) {
	parser := needTreeSitter(t)
	parse := func(ctx context.Context) error {
		_, err := parser.Definitions(ctx, "a.py", "def f(): pass")
		return err
	}
	if err := parse(t.Context()); err != nil {
		t.Fatal(err)
	}
	_ = parser.worker.cmd.Process.Signal(os.Interrupt) // Windows cannot send it
	if err := errors.Join(parse(t.Context()), parse(t.Context())); err != nil {
		t.Fatalf("after Ctrl-C: %v", err)
	}
	if err := parser.worker.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if err := parse(t.Context()); err == nil || !strings.Contains(err.Error(), "crashed") {
		t.Errorf("after a crash: %v", err)
	}
	if err := parse(t.Context()); err != nil {
		t.Fatalf("the next file: %v", err)
	}
	if _, err := parser.worker.parse(t.Context(), request{"C++", strings.Repeat("a<b<(", 100_000)}, time.Nanosecond); err == nil || !strings.Contains(err.Error(), "took more") {
		t.Errorf("past the time: %v", err)
	}
	if _, err := parser.Definitions(t.Context(), "a.py", strings.Repeat("#", MaxSize+1)); err == nil {
		t.Error("a file past the limit was parsed")
	}
}

func TestChunksFollowDefinitions(t *testing.T) {
	body := func(n int) string { return strings.Repeat("\tx()\n", n) }
	source := "package p\nconst a = 1\nconst b = 2\n\n// f does.\nfunc f() {\n" + body(5) + "}\n\nfunc long() {\n" + body(90) + "}\n"
	got := fmt.Sprint(Chunks(strings.Split(source, "\n"), goDefinitions(source)))
	if want := "[{1 3 [a b]} {5 12 [f]} {14 53 [long]} {54 105 [long]}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func checkPartition(t rapid.TB, lines []string, definitions []Definition) {
	next := 1
	for _, chunk := range append(Chunks(lines, definitions), Chunk{Start: len(lines) + 1, End: len(lines) + 1}) {
		if chunk.Start < next || chunk.End < chunk.Start || chunk.End-chunk.Start > 2*maxChunk || strings.TrimSpace(strings.Join(lines[next-1:chunk.Start-1], "")) != "" {
			t.Fatalf("after line %d comes %+v", next-1, chunk)
		}
		next = chunk.End + 1
	}
}

func TestEveryLineIsInOneChunkWhateverTheParserSays(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"", "}", "code()"}), 100, 300).Draw(t, "lines")
		checkPartition(t, lines, rapid.SliceOf(rapid.Custom(func(t *rapid.T) Definition {
			line := rapid.IntRange(0, 400)
			return Definition{Start: line.Draw(t, "start"), End: line.Draw(t, "end"), Depth: rapid.IntRange(0, 3).Draw(t, "depth")}
		})).Draw(t, "definitions"))
	})
}

func FuzzGo(f *testing.F) {
	f.Add("package p\nfunc (t *T) f() {\n}\nvar (\na, b = 1\n")
	f.Add("package p\nfunc () f(\nconst\ntype")
	f.Fuzz(func(t *testing.T, source string) {
		lines, definitions := strings.Split(source, "\n"), goDefinitions(source)
		for _, d := range definitions {
			if d.Start < 1 || d.Line < d.Start || d.End < d.Line || d.End > len(lines) {
				t.Fatalf("%+v in %d lines", d, len(lines))
			}
		}
		checkPartition(t, lines, definitions)
	})
}
