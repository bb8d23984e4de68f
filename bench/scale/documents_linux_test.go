package scale

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func readPDF(p project) plan {
	pages := make([]string, 20*p.size)
	for i := range pages {
		pages[i] = "40 780 Td 14 TL " + strings.Repeat(fmt.Sprintf("(Page %d tells how a request is tried again, and when it is given up.)' ", i), 50)
	}
	p.Write("report.pdf", rig.PDF(p.b, pages...))
	return call("read", object{"filePath": "report.pdf"}, "Page 7 tells")
}

func readPDFWithPoppler(p project) plan {
	testenv.Program(p.b, "pdftotext")
	return readPDF(p)
}

func readPDFAlone(p project) plan {
	programs := p.outside(newName(p))
	testenv.Must(p.b, os.Mkdir(programs, 0o700))
	for _, name := range []string{"bash", "git"} {
		testenv.Must(p.b, os.Symlink(testenv.Program(p.b, name), filepath.Join(programs, name)))
	}
	p.Env = append(p.Env, "PATH="+programs)
	return readPDF(p)
}

func readWord(p project) plan {
	const paragraph = `<w:p><w:r><w:t>Rule %d tells how a request is </w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>tried again</w:t></w:r></w:p>`
	const start = `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>`
	p.Write("report.docx", rig.Word(p.b, start+p.repeat(500, paragraph)+"</w:body></w:document>"))
	return call("read", object{"filePath": "report.docx"}, "Rule 77 tells")
}

func readWorkbook(p project) plan {
	rows := p.repeat(1000, `<row><c t="s"><v>%d</v></c>`+strings.Repeat(`<c><v>%[1]d.5</v></c>`, 7)+`</row>`)
	p.Write("budget.xlsx", rig.Workbook(p.b, rows, p.repeat(1000, "<si><t>Item %d</t></si>")))
	return call("read", object{"filePath": "budget.xlsx"}, "Item 77 | 77.5")
}
