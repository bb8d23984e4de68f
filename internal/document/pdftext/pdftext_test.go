package pdftext

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

const table = `begincmap 1 begincodespacerange <0000> <FFFF> endcodespacerange
2 beginbfchar <0001> <0066 0069> <0002> <D83DDE00> endbfchar
2 beginbfrange <0010> <0012> <0430> <0020> <0021> [<0058> <0059>] endbfrange endcmap`

func stream(entries, content string) string {
	return fmt.Sprintf("<< %s /Length %d >>\nstream\n%s\nendstream", entries, len(content), content)
}

// onePage returns a file with three fonts: every viewer's, one as TeX embeds it, and a composite one.
func onePage(content string) []byte {
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		`<< /Type /Pages /Count 1 /Kids [3 0 R] /Resources << /XObject << /Box 6 0 R >> /Font <<
/Plain << /Subtype /Type1 /BaseFont /Helvetica >>
/T#65X << /Subtype /Type1 /FirstChar 97 /Widths [500 500 500] /FontDescriptor << /FontFile 7 0 R >> /Encoding << /Differences [1 /ffi /eacute /uni20AC /alpha /space /equal] >> >>
/Wide << /Subtype /Type0 /Encoding /Identity-H /ToUnicode 5 0 R /DescendantFonts [<< /DW 400 /W [1 [600] 16 18 2000] >>] >> >> >> >>`,
		"<< /Type /Page /Parent 2 0 R /Contents [4 0 R] >>",
		stream("", content), stream("", table), stream("/Subtype /Form /Matrix [1 0 0 1 0 -12]", "BT /Plain 10 Tf (boxed) Tj ET"),
		stream("", "/Encoding 256 array dup 12 /fl put dup 58 /period put readonly def currentfile eexec 58 /x put"),
	}
	file, index := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		index += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(nil, "%s%strailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", file, index, len(objects)+1, len(file))
}

var pages = map[string]string{
	`BT /TeX 10 Tf [(a) 30 (b) -40 (c) -280 (ab) -3000 (c)] TJ ET`:                                            "abc ab  c",
	`BT /TeX 10 Tf (a) Tj 5 0 Td (b) Tj 8 0 Td (c) Tj 5 3 Td (a) Tj 0 -15 TD (b) Tj (c) ' 0 -40 Td (a) Tj ET`: "ab ca\nb\nc\n\na",
	`BT /TeX 10 Tf 0 1 -1 0 50 50 Tm [(a) (b) -300 (c)] TJ 0 -12 Td (a) Tj ET`:                                "ab c\na",
	`BT /TeX 10 Tf (\1\002\3\4\5\6\14:) Tj ET`:                                                                "ffié€\uFFFD =fl.",
	`BT /Wide 10 Tf <00010002> Tj 10 0 Td <0010 0012> Tj 40 0 Td <002100FF> Tj ET`:                            "fi😀авY\uFFFD",
	"BT /Plain 10 Tf (a \\(b\\) (c) \\\nd\\351) Tj % (no) Tj\n ET":                                            "a (b) (c) dé",
	"BI /W 1 ID (<\x00EI] EI\nQ Q /P << /MCID 0 >> BDC BT /Plain 10 Tf (top) Tj ET /Box Do":                   "top\nboxed",
	`BT /Plain 10 Tf (kept) Tj <12`:                                                                           "kept",
}

func TestWordsComeFromPositions(t *testing.T) {
	for content, want := range pages {
		var got strings.Builder
		if err := Extract(onePage(content), &got); err != nil || got.String() != want+"\n\f" {
			t.Errorf("%s\ngives %q, %v\nwant  %q", content, got.String(), err, want)
		}
	}
}

func TestACircleOfPagesEnds(t *testing.T) {
	file := strings.Replace(string(onePage("")), "[3 0 R]", "[2 0 R]", 1)
	if err := Extract([]byte(file), &strings.Builder{}); err == nil || !strings.Contains(err.Error(), "circle") {
		t.Errorf("got %v", err)
	}
}

func FuzzPage(f *testing.F) {
	for content := range pages {
		f.Add(content, table, "Ccedilla.alt")
	}
	f.Fuzz(func(t *testing.T, content, table, name string) {
		only := &font{codeBytes: 1 + len(name)%2, text: map[int]string{'a': glyph(name, "")}, usualWidth: 0.5}
		only.readProgram([]byte(table))
		only.readCMap([]byte(table))
		out := &layout{}
		paint([]byte(content), scope{
			font: func(string) *font { return only },
			form: func(string) ([]byte, scope, matrix) { return nil, scope{}, identity },
		}, initial(), out, 0)
		if text := out.String(); !utf8.ValidString(text) || strings.Contains(text, "\f") {
			t.Errorf("got %q", text)
		}
	})
}
