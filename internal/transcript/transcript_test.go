package transcript

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"golang.org/x/text/encoding/unicode"

	"kilogo/internal/secret"
	"kilogo/internal/session"
)

// sample has TEXT wherever a user, a model or a repository can put text.
const sample = `{"info": {"id": "ses_a", "title": "TEXT", "directory": "TEXT", "time": {"created": 1, "updated": 2}}, "messages": [
{"info": {"id": "msg_1", "role": "user", "summary": {"diffs": [{"file": "TEXT"}]}}, "parts": [
	{"id": "prt_1", "messageID": "msg_1", "type": "text", "text": "TEXT"},
	{"id": "prt_2", "messageID": "msg_1", "type": "file", "filename": "TEXT", "url": "https://example.org/TEXT"}]},
{"info": {"id": "msg_2", "role": "assistant", "error": {"name": "APIError", "data": {"message": "TEXT"}}}, "parts": [
	{"id": "prt_3", "messageID": "msg_2", "type": "reasoning", "text": "TEXT"},
	{"id": "prt_4", "messageID": "msg_2", "type": "text", "text": "TEXT"},
	{"id": "prt_5", "messageID": "msg_2", "type": "novel", "name": "TEXT", "by": {"/TEXT": 1}},
	{"id": "prt_6", "messageID": "msg_2", "type": "tool", "tool": "edit", "state": {"status": "completed", "title": "TEXT", "output": "TEXT",
		"input": {"z": 1, "oldString": "TEXT", "newString": "TEXT", "TEXT": "TEXT"}, "metadata": {"id": "TEXT"}}}]}]}`

func read(content string) (Transcript, error) {
	file, _ := fstest.MapFS{"f": {Data: []byte(content)}}.Open("f")
	return Read(file)
}

func saying(t testing.TB, said string) Transcript {
	t.Helper()
	quoted, _ := json.Marshal(said)
	parsed, err := read(strings.ReplaceAll(sample, "TEXT", string(quoted[1:len(quoted)-1])))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func asJSON(t Transcript) string { return string(session.RecordOf(t).JSON()) }

func TestReadTakesFilesAsTheyAreSaved(t *testing.T) {
	plain := strings.ReplaceAll(sample, "TEXT", "naïve 日本")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for _, content := range []string{"\ufeff" + plain, wide, strings.ReplaceAll(plain, "\n", "\r\n")} {
		if got, err := read(content); err != nil || asJSON(got) != asJSON(saying(t, "naïve 日本")) {
			t.Errorf("%.20q: %v", content, err)
		}
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	swap := func(old, with string) string { return strings.Replace(sample, old, with, 1) }
	for _, c := range [][2]string{
		{"", "not valid JSON"}, {sample[:300], "not valid JSON at line 4"}, {sample + sample, "not valid JSON"},
		{swap("TEXT", "na\xefve"), "not UTF-8"}, {"[]", "unexpected array"}, {"null", "not a session's export"}, {`{"model": "a"}`, "not a session's export"},
		{swap("ses_a", "ses_/../x"), "the id must be"}, {swap(`"updated": 2`, `"updated": "2"`), "time.updated holds an unexpected string"},
		{swap(`"user"`, `"system"`), "message 1: the role"}, {swap("prt_2", "prt_1"), "part 2: the id prt_1 is used twice"},
		{swap(`"messageID": "msg_2"`, `"messageID": "msg_1"`), "message 2: part 1: its messageID"},
		{swap(`"text": "TEXT"`, `"text": 5`), "text holds an unexpected number"}, {swap(`"parts": [`, `"parts": [null,`), "part 1: the id is missing"},
		{swap(`"parts"`, `"content"`), `"parts" is missing`}, {swap(`{"info"`, `{"subagents": [`+sample+`], "info"`), "is repeated"},
		{swap(`"id"`, `"ID"`), "the id must be"},
	} {
		if _, err := read(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("want %q, got %v", c[1], err)
		}
	}
}

func TestReadRefusesAHugeFileUnread(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "huge"))
	if err != nil || file.Truncate(MaxBytes+1) != nil {
		t.Fatal(err)
	}
	defer file.Close()
	_, err = Read(file)
	if at, _ := file.Seek(0, io.SeekCurrent); err == nil || !strings.Contains(err.Error(), "larger than 512 MiB") || at != 0 {
		t.Errorf("got %v after %d bytes", err, at)
	}
}

func TestMaskHidesCredentialsAndNothingElse(t *testing.T) {
	body := strings.Repeat("Qx7", 12)
	var known secret.Masker
	known.Add("known-" + body)
	for _, said := range []string{
		"known-" + body, "key:\nsk-ant-" + body, `"ghp_` + body + `"`, "AKIA" + strings.Repeat("Q", 16) + " hf_" + body, "eyJ" + body + ".eyJ" + body + "." + body,
		"postgres://app:" + body + "@db.example.org", "-H 'Authorization: Bearer " + body + "'", "export DB_PASSWORD='" + body + "'",
		`{"dbPassword": "` + body + `"}`, "client_secret = '" + body + "'", `apiKey: "` + body + `"`, "aws_secret_access_key = " + body,
		"-----BEGIN RSA PRIVATE KEY-----\n" + body + "\n" + body,
	} {
		masked := saying(t, said)
		masked.Messages[0].Parts[1].Set("url", "data:text/plain;base64,"+base64.StdEncoding.EncodeToString([]byte(said)))
		masked.Mask(&known)
		attached, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(masked.Messages[0].Parts[1].Text("url"), "data:text/plain;base64,"))
		if out := asJSON(masked) + string(attached); strings.Contains(out, "Qx7") || strings.Contains(out, "QQQ") || !strings.Contains(string(attached), secret.Placeholder) {
			t.Errorf("%q is not masked in %s", said, out)
		}
	}
	for _, said := range []string{
		"risk-assessment-of-the-whole-long-plan", "API_KEY=$FROM_ENV_SOMEWHERE", "https://example.org:8443/a@b", "git@example.org:a/b", `a "quoted\" \ text`,
		`"apiKey": "{env:SOME_KEY}"`, "password = readPassword(terminal)", `"sortKey": "created_at"`,
	} {
		if kept := saying(t, said); kept.Mask(&known) != 0 || asJSON(kept) != asJSON(saying(t, said)) {
			t.Errorf("%q was changed: %s", said, asJSON(kept))
		}
	}
}

func TestSanitizeLeavesOnlyStructure(t *testing.T) {
	bare := saying(t, "private")
	bare.Sanitize()
	out := asJSON(bare)
	if strings.Contains(out, "private") || !strings.Contains(out, `"tool":"edit"`) || !strings.Contains(out, "APIError") {
		t.Errorf("got %s", out)
	}
	if _, err := read(out); err != nil {
		t.Errorf("it cannot be imported: %v", err)
	}
}

var fragments = []string{
	"<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "![a](https://example.org/a.png)", "[a](javascript:alert(1))", "![a][b]", "[b]: https://example.org/b.png",
	"<https://example.org>", "</pre></details></title>", `" onload="x`, "<!--", "<div>", "`", "``", "```", "~~~", "\n", "\n\n", "\r", "\t", "    ", "> ", "- ", "# ", `\`,
	"|", "\n|a|b|\n|-|-|\n", "!", "[", "]", "(", ")", "<", "&lt;", "*", "\x1b[2J", "a",
}

// checkInert fails if what was said is an element of the page or, to a parser that knows HTML, of the Markdown.
func checkInert(t *testing.T, said string) {
	parsed := saying(t, said)
	page, pageErr := parsed.HTML()
	document, err := parsed.Markdown()
	if err != nil || pageErr != nil || strings.Contains(page+document, "\x1b") {
		t.Fatalf("%q: %v, %v, or an escape character", said, err, pageErr)
	}
	_, body, _ := strings.Cut(page, "<title>")
	own := regexp.MustCompile(`</?(title|style|head|body|main|html|header|h[1-6]|p|div|details|summary|b|i|pre|ins|del|span|code|em|strong|ul|ol|li|hr|br|blockquote|table|thead|tbody|tr|th|td)( (class|start|align)="[^"<>]*")*>`)
	if rest := own.ReplaceAllString(body, ""); strings.Contains(rest, "<") || strings.Count(body, "</details>") != strings.Count(body, "<details><summary><b>") {
		t.Fatalf("%q became markup in %s", said, body)
	}
	headings := 0
	root := parser.New(parser.WithExtensions(extension.NewGFMParser())).ParseStringSource(document)
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if tag, ok := node.(*ast.RawHTML); ok && slices.Contains([]string{"<code>", "</code>"}, tag.Value.Value([]byte(document))) {
			return ast.WalkContinue, nil
		}
		if slices.Contains([]ast.NodeKind{ast.KindImage, ast.KindRawHTML, ast.KindHTMLBlock}, node.Kind()) {
			t.Fatalf("%q became %s in\n%s", said, node.Kind(), document)
		}
		if entering && node.Kind() == ast.KindHeading && node.Parent() == root {
			headings++
		}
		return ast.WalkContinue, nil
	})
	if headings != 3 {
		t.Fatalf("%q leaves %d of the document's 3 headings:\n%s", said, headings, document)
	}
}

func TestWhatWasSaidStaysText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 600 {
		said := ""
		for range 1 + random.IntN(10) {
			said += fragments[random.IntN(len(fragments))]
		}
		checkInert(t, said)
	}
}

func TestDocumentsKeepTheModelsFormatting(t *testing.T) {
	parsed := saying(t, "Use **bold**, `a<b>` and [docs](https://example.org/d).\n\n```go\nif a < b {}\n```")
	page, _ := parsed.HTML()
	document, _ := parsed.Markdown()
	for _, want := range []string{"<strong>bold</strong>", "<code>a&lt;b&gt;</code>", "(https://example.org/d)</span>", "default-src 'none'", `> Use **bold**, <code>a\<b\></code> and`, "> if a < b {}"} {
		if !strings.Contains(page+document, want) {
			t.Errorf("%q is missing from\n%s\n%s", want, page, document)
		}
	}
}

func TestALongReplyIsShownAsItIs(t *testing.T) {
	parsed := saying(t, "**bold** "+strings.Repeat("[", maxProse))
	page, _ := parsed.HTML()
	document, _ := parsed.Markdown()
	if want := "**bold** " + strings.Repeat("[", maxProse); !strings.Contains(page, want) || !strings.Contains(document, want) {
		t.Errorf("got\n%.300s\n%.300s", page, document)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := read(string(data))
		if err != nil {
			return
		}
		parsed.Mask(nil)
		_, pageErr := parsed.HTML()
		_, err = parsed.Markdown()
		if parsed.Sanitize(); errors.Join(err, pageErr) != nil || !json.Valid([]byte(asJSON(parsed))) {
			t.Errorf("an accepted file cannot be shown: %v", errors.Join(err, pageErr))
		}
	})
}
