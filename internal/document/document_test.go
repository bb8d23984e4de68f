package document

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"kilogo/internal/document/pdftext"
)

var update = flag.Bool("update", false, "rewrite the expected texts")

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func ownPDF(_ context.Context, pdf []byte) (string, error) {
	var text strings.Builder
	err := pdftext.Extract(pdf, &text)
	return text.String(), err
}

// textOf returns the text of a document, or its error.
func textOf(t testing.TB, name string, data []byte) string {
	content, err := Extract(t.Context(), name, data, ownPDF)
	if err != nil {
		return "error: " + err.Error()
	}
	return content.Text
}

// pack returns an Office file whose first part is its main one. Parts come as name, content.
func pack(parts ...string) []byte {
	var data bytes.Buffer
	files := zip.NewWriter(&data)
	parts = append(parts, "_rels/.rels", related("officeDocument", "/"+parts[0]))
	for i := 0; i < len(parts); i += 2 {
		header := &zip.FileHeader{Name: parts[i]}
		if len(parts[i+1]) > 1<<20 {
			header.Method = zip.Deflate
		}
		file, _ := files.CreateHeader(header)
		_, _ = io.WriteString(file, parts[i+1])
	}
	files.Close()
	return data.Bytes()
}

// related returns a list of links, which come as kind, target. A target is also its link's id.
func related(links ...string) string {
	list := ""
	for i := 0; i < len(links); i += 2 {
		list += fmt.Sprintf(`<Relationship Id=%[2]q Type="http://example.org/%[1]s" Target=%[2]q/>`, links[i], links[i+1])
	}
	return "<Relationships>" + list + "</Relationships>"
}

func docx(body, definitions string) []byte {
	return pack("word/document.xml", "<document><body>"+body+"</body></document>", "word/styles.xml", "<styles>"+definitions+"</styles>",
		"word/_rels/document.xml.rels", related("styles", "styles.xml"))
}

func xlsx(settings, rows, shared, styles string) []byte {
	return pack("xl/workbook.xml", `<workbook>`+settings+`<sheets><sheet name="S" sheetId="1" r:id="s.xml"/></sheets></workbook>`,
		"xl/s.xml", "<worksheet>"+rows+"</worksheet>", "xl/t.xml", "<sst>"+shared+"</sst>", "xl/f.xml", "<styleSheet>"+styles+"</styleSheet>",
		"xl/_rels/workbook.xml.rels", related("worksheet", "s.xml", "sharedStrings", "t.xml", "styles", "f.xml"))
}

func run(text string) string { return "<r><t>" + text + "</t></r>" }

// LibreOffice saved all but the notebook; testdata/save.sh does that again.
func styled(properties, text string) string {
	return "<r><rPr>" + properties + "</rPr><t>" + text + "</t></r>"
}

func TestSavedFiles(t *testing.T) {
	for _, name := range []string{"report.docx", "report.pdf", "budget.xlsx", "analysis.ipynb"} {
		got := textOf(t, strings.ToUpper(name), fixture(t, name))
		if *update {
			_ = os.WriteFile("testdata/"+name+".txt", []byte(got), 0o644)
		}
		if want := strings.ReplaceAll(string(fixture(t, name+".txt")), "\r\n", "\n"); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestTheSameAsAnotherProgramSavesIt(t *testing.T) {
	notebook, pdf := string(fixture(t, "analysis.ipynb")), string(fixture(t, "report.pdf"))
	wide := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	const page = `<document><p><r><t>café</t></r></p></document>`
	for name, forms := range map[string][]string{
		"a.ipynb": {notebook, "\ufeff" + strings.ReplaceAll(notebook, "\n", "\r\n"), wide(notebook)},
		"a.pdf":   {pdf, "\ufeff" + pdf + strings.Repeat("\x00", 500), "%PDF-2.0" + pdf[8:]},
		"no-extension": {
			string(pack("word/document.xml", page)), string(pack("word/Document2.xml", "\ufeff"+page)),
			string(pack("word/document.xml", wide(`<?xml version="1.0" encoding="UTF-16"?>`+page))),
		},
	} {
		for i, form := range forms {
			if got := textOf(t, name, []byte(form)); got != textOf(t, name, []byte(forms[0])) || strings.HasPrefix(got, "error") {
				t.Errorf("form %d of %s gives %q", i, name, got)
			}
		}
	}
}

func TestWhatIsRefusedOrCutSaysWhy(t *testing.T) {
	first := "<p>" + run("first") + "</p>"
	manyLong := xlsx("", strings.Repeat("<row>"+strings.Repeat(`<c t="s"><v>0</v></c>`, 5000)+"</row>", 5), "<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>", "")
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"scanned.pdf", fixture(t, "scanned.pdf"), "error: the PDF has no text, so it is probably scanned"},
		{"locked.pdf", fixture(t, "locked.pdf"), "invalid password"},
		{"old.doc", fixture(t, "scanned.doc"), "error: it is in the format of Office 97-2003"},
		{"locked.docx", []byte(compoundStart + "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00"), "error: it is encrypted"},
		{"cut.docx", fixture(t, "report.docx")[:5000], "error: it is damaged or cut short"},
		{"slides.pptx", pack("ppt/presentation.xml", "<p/>"), "error: " + ErrOther.Error()},
		{"conflict.ipynb", []byte("{\n<<<<<<< HEAD\n"), "error: " + ErrOther.Error()},
		{"notes.md", []byte("A file starts with %PDF-1.7"), "error: " + ErrOther.Error()},
		{"large.pdf", append([]byte("%PDF-"), make([]byte, MaxBytes)...), "error: it is over 64 MiB"},
		{"broken.docx", docx(first+"<p><r></p>", ""), "first\n[The rest is not shown: it is damaged in"},
		{"entities.docx", docx(`<!DOCTYPE d [<!ENTITY a "b">]><p>`+run("&a;")+"</p>", ""), "invalid character entity"},
		{"deep.docx", docx(first+strings.Repeat("<tbl><tr><tc>", 1000), ""), "first\n[The rest is not shown: its elements are nested over 200 deep]"},
		{"expands.docx", docx(strings.Repeat(" ", maxToken+1<<20), ""), "error: one of its elements expands to over 16 MiB"},
		{"repeats.xlsx", manyLong, "x\n[The rest is not shown: its text is over 16 MiB]"},
	} {
		if got := textOf(t, c.name, c.data); !strings.Contains(got, c.want) || len(got) > MaxText+4000 {
			t.Errorf("%s gives %d bytes, ending in %q", c.name, len(got), got[max(len(got)-300, 0):])
		}
	}
}

func TestExpansionCountsOverAllParts(t *testing.T) {
	a := &archive{ctx: t.Context(), expanded: maxExpanded - 10_000}
	err := scan(&meter{archive: a, source: strings.NewReader(strings.Repeat("<a/>", 10_000))}, nil, nil)
	if err == nil || !strings.Contains(err.Error(), "expands to over 256 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptStopsIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Extract(ctx, "a.xlsx", fixture(t, "budget.xlsx"), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestALongParagraphLosesNothing(t *testing.T) {
	for _, text := range []string{strings.Repeat("some words ", 999) + "end", strings.Repeat("語", 3000)} {
		lines := strings.Split(strings.TrimSpace(textOf(t, "a", docx("<p>"+run(text)+"</p>", ""))), "\n")
		if strings.Join(lines, " ") != text && strings.Join(lines, "") != text || len(lines[0]) > maxLine || !utf8.ValidString(lines[0]) {
			t.Errorf("got %q", lines)
		}
	}
}

// These are forms that Word writes, and LibreOffice does not.
func TestWord(t *testing.T) {
	const definitions = `<style styleId="berschrift1"><name val="heading 1"/><pPr><numPr><numId val="1"/></numPr></pPr></style>
<style styleId="Mine"><basedOn val="berschrift1"/></style><style styleId="Loop"><basedOn val="Loop"/></style>
<abstractNum abstractNumId="0"><lvl ilvl="0"><start val="4"/><numFmt val="upperRoman"/><lvlText val="%1."/></lvl>
<lvl ilvl="1"><start val="1"/><numFmt val="decimal"/><lvlText val="%1.%2"/></lvl></abstractNum>
<num numId="1"><abstractNumId val="0"/></num><num numId="2"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num>`
	item := func(list, level int) string {
		return fmt.Sprintf(`<p><pPr><numPr><ilvl val="%d"/><numId val="%d"/></numPr></pPr>%s</p>`, level, list, run("x"))
	}
	for body, want := range map[string]string{
		`<p><pPr><pStyle val="Mine"/><tabs><tab/></tabs></pPr>` + run("Title") + `</p><p><pPr><pStyle val="Loop"/></pPr>` + run("a") + `</p>`: "# IV. Title\n\na",

		item(1, 0) + item(1, 1) + item(1, 1) + item(1, 0) + item(1, 1) + item(2, 0) + item(2, 0) + item(0, 0): "IV. x\n  IV.1 x\n  IV.2 x\nV. x\n  V.1 x\nI. x\nII. x\n\nx",

		`<p>` + run("10") + styled(`<vertAlign val="superscript"/>`, "6") + run(" H") + styled(`<position val="-2"/>`, "2") + styled(`<position val="6"/>`, "O") +
			styled(`<strike/>`, "100") + styled(`<strike val="0"/>`, "80") + `<r><rPr><vertAlign val="superscript"/></rPr><footnoteReference id="1"/></r></p>`: "10^(6) H_(2)O[struck out: 100]80[^1]",

		`<sdt><sdtContent><p><r><instrText>PAGE</instrText></r>` + run("7") + `<r><noBreakHyphen/></r>` + run("9") + `</p></sdtContent></sdt>`: "7-9",
		`<p><ins author="A">` + run("a ") + `</ins><proofErr/><ins author="A">` + run("b") + `</ins><moveFrom>` + run("c") + `</moveFrom></p>`: "[inserted by A: a b][deleted: c]",
		`<p><oMath><f><num>` + run("1") + `</num><den><sSup><e>` + run("x") + `</e><sup>` + run("2") + `</sup></sSup></den></f></oMath></p>`:   "(1)/(x^(2))",
		`<tbl><tr><trPr><del author="A"/></trPr><tc><tbl><tr><tc><p>` + run("in") + `</p></tc></tr></tbl></tc><tc><p/></tc></tr></tbl>`:        `| \| in \|<br>\| --- \| |  | [deleted by A: this row]` + "\n| --- | --- |",
	} {
		if got := textOf(t, "a", docx(body, definitions)); got != want+"\n" {
			t.Errorf("%s\ngives %q\nwant  %q", body, got, want)
		}
	}
}

// These are forms that Excel and libraries write.
func TestWorkbook(t *testing.T) {
	const styles = `<numFmts><numFmt numFmtId="164" formatCode="[Red]0.0\h&quot; days&quot;;d"/></numFmts><cellStyleXfs><xf numFmtId="9"/></cellStyleXfs>
<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/></cellXfs>`
	for _, c := range []struct{ settings, rows, want string }{
		{"", `<row><c t="inlineStr"><is><r><t>a </t></r><r><t>b_x000D__x000A_c_x005F_x0041_</t></r></is></c><c/><c t="s"><v>0</v></c></row>`, "A1: a b<br>c_x0041_ | C1: 東京"},
		{"", `<row><c t="inlineStr"><is>` + run("10") + styled(`<vertAlign val="superscript"/>`, "3") + `</is></c></row>`, "A1: 10^(3)"},
		{"", `<row r="1048576" hidden="1"><c r="XFD1048576"><v>0.30000000000000004</v></c></row>`, "XFD1048576: 0.3 [hidden row]"},
		{"", `<row><c><v>12345678901234567</v></c><c><v>1.5E-3</v></c><c s="2"><v>3.25</v></c><c t="s"><v>9</v></c><c s="99"><v>-1</v></c></row>`, "A1: 12345678901234567 | 0.0015 | 3.25 | [missing string] | -1"},
		{"", `<row><c><f>B1+1</f><v/></c><c><f t="shared" si="0"/><v>2</v></c><c t="str"><f>""</f><v/></c></row>`, `A1: [not calculated] {=B1+1} | 2 | {=""}`},
		{"", `<row><c s="1"><v>1</v></c><c s="1"><v>61</v></c><c s="1"><v>45351.5</v></c><c s="3"><v>0.499999999</v></c><c s="1"><v>1e9</v></c></row>`, "A1: 1900-01-01 | 1900-03-01 | 2024-02-29 12:00:00 | 12:00:00 | 1000000000"},
		{`<workbookPr date1904="1"/>`, `<row><c s="1"><v>43889</v></c><c t="d"><v>2024-02-29</v></c></row>`, "A1: 2024-02-29 | 2024-02-29"},
	} {
		got := textOf(t, "a", xlsx(c.settings, c.rows, "<si><t>東京</t><rPh><t>トウキョウ</t></rPh></si>", styles))
		if _, rows, _ := strings.Cut(got, "\"S\"\n"); rows != c.want+"\n" {
			t.Errorf("%s\ngives %q\nwant  %q", c.rows, got, c.want)
		}
	}
}

func checkShape(t *testing.T, name string, data []byte) {
	content, _ := Extract(t.Context(), name, data, func(context.Context, []byte) (string, error) { return string(data), nil })
	lines := strings.Split(content.Text, "\n")
	for _, line := range lines {
		if len(line) > maxLine || !utf8.ValidString(line) {
			t.Errorf("a line is too long, or not UTF-8: %q", line)
		}
	}
	for _, image := range content.Images {
		if image.Line < 1 || image.Line >= len(lines) {
			t.Errorf("an image is at line %d of %d", image.Line, len(lines))
		}
	}
}

func FuzzExtract(f *testing.F) {
	for _, name := range []string{"report.docx", "budget.xlsx", "analysis.ipynb"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkShape(t, "a.ipynb", data) })
}

// inside returns the content of an element in a part of a saved file.
func inside(f *testing.F, name, part, element string) string {
	data := fixture(f, name)
	files, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	file, err := files.Open(part)
	if err != nil {
		f.Fatal(err)
	}
	text, _ := io.ReadAll(file)
	_, text, _ = bytes.Cut(text, []byte("<"+element))
	_, text, _ = bytes.Cut(text, []byte(">"))
	text, _, _ = bytes.Cut(text, []byte("</"+element))
	return string(text)
}

// A change to a whole file seldom passes its checksums, so these two change the XML.
func FuzzWord(f *testing.F) {
	f.Add(inside(f, "report.docx", "word/document.xml", "w:body"), inside(f, "report.docx", "word/numbering.xml", "w:numbering"))
	f.Add("<p>"+run("a")+"</p><\xbd>", "")
	f.Fuzz(func(t *testing.T, body, definitions string) { checkShape(t, "a", docx(body, definitions)) })
}

func FuzzWorkbook(f *testing.F) {
	const name = "budget.xlsx"
	f.Add(inside(f, name, "xl/worksheets/sheet1.xml", "sheetData"), inside(f, name, "xl/sharedStrings.xml", "sst"), inside(f, name, "xl/styles.xml", "styleSheet"))
	f.Fuzz(func(t *testing.T, rows, shared, styles string) { checkShape(t, "a", xlsx("", rows, shared, styles)) })
}

func BenchmarkWorkbook(b *testing.B) {
	data := xlsx("", strings.Repeat("<row>"+strings.Repeat(`<c t="s"><v>0</v></c><c s="0"><v>12.5</v></c>`, 5)+"</row>", 100_000), "<si><t>word</t></si>", "")
	for b.Loop() {
		if text := textOf(b, "a", data); !strings.Contains(text, "A100000: word | 12.5") {
			b.Fatal(text[max(len(text)-200, 0):])
		}
	}
}
