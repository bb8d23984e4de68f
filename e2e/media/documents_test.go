//go:build unix

// Package media tests documents, images and the transcription route, in the real binary and sandbox.
package media

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// withDocuments returns a project that holds the files which LibreOffice saved.
func withDocuments(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	if err := os.CopyFS(r.Dir, os.DirFS("../../internal/document/testdata")); err != nil {
		t.Fatal(err)
	}
	return r
}

// reads returns a script that reads each file, and expects the text that follows its name.
func reads(pairs ...string) (script string) {
	for i := 0; i < len(pairs); i += 2 {
		script += fmt.Sprintf("call read {\"filePath\": %q}\nexpect %s\n", pairs[i], pairs[i+1])
	}
	return script + "say Done."
}

func blank(width, height int) string {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, width, height)))
	return data.String()
}

func lastRequest(r *rig.Rig) string {
	requests := r.Model.Requests()
	return string(requests[len(requests)-1].Body)
}

func TestReadPagesThroughDocuments(t *testing.T) {
	r := withDocuments(t)
	r.Write("conflict.ipynb", "{\n<<<<<<< HEAD\n")
	r.Write("shot.png", blank(3000, 1500))
	r.Script(`call read {"filePath": "report.docx", "offset": 7, "limit": 3}
expect "7: ## Steps\n8: \n9: 1. Send the request\n[It has"
call write {"filePath": "report.docx", "content": "# Retry policy"}
expect it is not text
call read {"filePath": "analysis.ipynb", "limit": 10}
expect Continue with offset=11
call edit {"filePath": "analysis.ipynb", "oldString": "train()", "newString": "fit()"}
expect Edited
` + reads("analysis.ipynb", "9: fit()", "budget.xlsx", "A2: Café au lait | 2024-02-29", "conflict.ipynb", "2: <<<<<<< HEAD",
		"scanned.doc", "Office 97-2003", "shot.png", "scaled from 3000x1500 to 2000x1000"))
	r.Run("run", "read them").OK("Done.")
	if sent := strings.Count(lastRequest(r), "data:image/"); sent != 2 {
		t.Errorf("%d images were sent; want the screenshot, and the plot once", sent)
	}
}

func TestPDF(t *testing.T) {
	script := reads("report.pdf", "The office café waits & tries again.", "report.pdf", "[Page 2]", "scanned.pdf", "probably scanned",
		"locked.pdf", "encrypted with a password", "cut.pdf", "the PDF cannot be read", "endless.pdf", "the PDF cannot be read")
	// Its first object is said to be inside itself, which exhausts the library's stack.
	const endless = "%PDF-1.5\n2 0 obj\n<< /Type /XRef /Size 2 /W [1 1 1] /Root 1 0 R /Length 6 >>\nstream\n\x00\x00\x00\x02\x01\x00\nendstream\nendobj\nstartxref\n9\n%%EOF\n"
	play := func(r *rig.Rig) string {
		r.Write("cut.pdf", r.Read("report.pdf")[:900])
		r.Write("endless.pdf", endless)
		r.Script(script)
		r.Run("run", "read them").OK("Done.")
		return lastRequest(r)
	}
	t.Run("pdftotext", func(t *testing.T) {
		testenv.Program(t, "pdftotext")
		if sent := play(withDocuments(t)); !strings.Contains(sent, "Attempt        ") {
			t.Errorf("the table has lost its layout: %s", sent)
		}
	})
	t.Run("built in", func(t *testing.T) {
		r := withDocuments(t)
		// The project's own program must not be taken for it.
		r.Write("bin/pdftotext", "#!/bin/sh\necho planted")
		if err := os.Chmod(r.Path("bin/pdftotext"), 0o755); err != nil {
			t.Fatal(err)
		}
		r.Env = append(r.Env, "PATH="+r.Path("bin"))
		if sent := play(r); !strings.Contains(sent, "its reader ended with code") || !strings.Contains(sent, "the user can install it with") {
			t.Errorf("got %s", sent)
		}
	})
}

func TestAttachments(t *testing.T) {
	r := withDocuments(t)
	r.Script("expect # Retry policy\nexpect The second page ends here\nexpect A1: Item | Due\nexpect [Output: image/png]\nsay Seen.\n" +
		"expect this model takes none\nsay Blind.")
	r.Run("run", "-f", "report.docx", "-f", "report.pdf", "-f", "analysis.ipynb", "--", "compare with @budget.xlsx").OK("Seen.")
	if sent := strings.Count(lastRequest(r), "data:image/"); sent != 1 {
		t.Errorf("%d images were sent", sent)
	}
	r.Run("run", "-f", "locked.pdf", "--", "read it").Fails("cannot attach locked.pdf", "password")

	r.Write("shot.png", blank(300, 10))
	r.Config(`{"attachment": {"image": {"auto_resize": false, "max_width": 100}}, "provider": {"fake": {"models": {"model": {"attachment": false}}}}}`)
	r.Run("run", "-f", "shot.png", "--", "look").Fails("(300x10) is over", "auto_resize")
	r.Run("run", "explain @analysis.ipynb").OK("Blind.")
}
