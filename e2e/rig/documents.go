package rig

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// PDF returns a document with a page for each list of text instructions. On a page, /X is the page itself as a form.
func PDF(t testing.TB, pages ...string) string {
	t.Helper()
	objects, kids := []string{"<< /Type /Catalog /Pages 2 0 R >>", "the list of pages"}, ""
	for _, instructions := range pages {
		page, stream := len(objects)+1, deflated(t, "BT /F 9 Tf "+instructions+" ET")
		kids += fmt.Sprint(page, " 0 R ")
		objects = append(objects,
			fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents %d 0 R /Resources << /XObject << /X %[1]d 0 R >> "+
				"/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Courier >> >> >> >>", page+1),
			fmt.Sprintf("<< /Subtype /Form /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream", len(stream), stream))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Kids [%s] /Count %d >>", kids, len(pages))
	var text, table strings.Builder
	text.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&table, "%010d 00000 n \n", text.Len())
		fmt.Fprintf(&text, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(&text, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<< /Size %[1]d /Root 1 0 R >>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, &table, text.Len())
	return text.String()
}

func deflated(t testing.TB, text string) string {
	level := zlib.BestSpeed
	if 1<<20 < len(text) && len(text) <= 32<<20 {
		level = zlib.NoCompression // which is quick to read, and still fits in a document
	}
	var packed bytes.Buffer
	packer, err := zlib.NewWriterLevel(&packed, level)
	testenv.Must(t, err)
	_, err = io.WriteString(packer, text)
	testenv.Must(t, err)
	testenv.Must(t, packer.Close())
	return packed.String()
}

// Word returns a DOCX file with this XML.
func Word(t testing.TB, document string) string {
	t.Helper()
	return office(t, "word/document.xml", map[string]string{"word/document.xml": document})
}

// StyledWord is Word with the XML of its styles.
func StyledWord(t testing.TB, document, styles string) string {
	t.Helper()
	return office(t, "word/document.xml", map[string]string{
		"word/document.xml": document, "word/styles.xml": styles,
		"word/_rels/document.xml.rels": "<Relationships>" + relationship("styles", "styles.xml") + "</Relationships>",
	})
}

// Workbook returns an XLSX file with one sheet, from the XML of its rows and of its shared strings.
func Workbook(t testing.TB, rows, shared string) string {
	t.Helper()
	const space = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="` + relations + `">`
	return office(t, "xl/workbook.xml", map[string]string{
		"xl/workbook.xml":            "<workbook" + space + `<sheets><sheet name="Data" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": "<Relationships>" + relationship("worksheet", "sheet.xml") + relationship("sharedStrings", "strings.xml") + "</Relationships>",
		"xl/sheet.xml":               "<worksheet" + space + "<sheetData>" + rows + "</sheetData></worksheet>",
		"xl/strings.xml":             "<sst" + space + shared + "</sst>",
	})
}

func office(t testing.TB, main string, parts map[string]string) string {
	parts["_rels/.rels"] = "<Relationships>" + relationship("officeDocument", main) + "</Relationships>"
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for part, content := range parts {
		entry, err := archive.Create(part)
		testenv.Must(t, err)
		_, err = io.WriteString(entry, content)
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	return packed.String()
}

const relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

func relationship(kind, target string) string {
	return fmt.Sprintf(`<Relationship Id=%q Type="%s/%[1]s" Target=%[3]q/>`, kind, relations, target)
}
