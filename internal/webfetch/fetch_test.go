package webfetch

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"
)

func fetch(t *testing.T, format Format, handler http.HandlerFunc) reply {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	request, _ := json.Marshal(Request{URL: server.URL + "/docs/page", Format: format})
	var out bytes.Buffer
	var answer reply
	if err := Serve(t.Context(), func(string) string { return "" }, bytes.NewReader(request), &out); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &answer); err != nil {
		t.Fatal(err)
	}
	answer.Page.Text = strings.ReplaceAll(answer.Page.Text, server.URL, "SITE")
	return answer
}

func serving(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		_, _ = io.WriteString(w, body)
	}
}

func TestCharacterSets(t *testing.T) {
	padding := "<!--" + strings.Repeat(" ", 2000) + "-->"
	for _, c := range []struct{ name, contentType, body, want string }{
		{"in the header", "text/html; charset=ISO-8859-1", "caf\xe9", "café"},
		{"in the page", "text/html", "<meta charset=shift_jis>\x93\xfa\x96\x7b", "日本"},
		{"UTF-8 that is not declared, and shows late", "text/html", padding + "café", "café"},
		{"an old page that declares nothing", "text/html", "caf\xe9", "café"},
		{"a byte order mark", "text/plain", "\xef\xbb\xbfcafé", "café"},
		{"UTF-16", "text/plain", "\xff\xfeh\x00i\x00", "hi"},
		{"a name that nobody knows", "text/plain; charset=klingon", "café", "café"},
		{"no type at all", "", "<!doctype html><h1>café</h1>", "# café"},
		{"JSON stays as it is", "application/json", `{"a": "<b>é"}`, `{"a": "<b>é"}`},
		{"text that starts as a bitmap does", "text/plain", "BMW", "BMW"},
	} {
		if got := fetch(t, Markdown, serving(c.contentType, c.body)); got.Page.Text != c.want {
			t.Errorf("%s: got %+v, want %q", c.name, got, c.want)
		}
	}
}

func TestRaisedDigitsStayApart(t *testing.T) {
	for _, format := range []Format{Markdown, Text} {
		if got := fetch(t, format, serving("text/html", "2<sup>31</sup> H<sub>2</sub>O")).Page.Text; strings.ReplaceAll(got, `\`, "") != "2^(31) H_(2)O" {
			t.Errorf("as %s: %q", format, got)
		}
	}
}

const article = `<title>A  guide</title><style>p {}</style><script>alert(1)</script>
<h1>Install</h1><p>See <a href="../faq?q=1">the
  FAQ</a>, <b>now</b>. <img alt="Logo" src="data:image/png;base64,AAAA"><svg><title>icon</title></svg></p>
<pre><code class="language-go">if a < b {
	return
}</code></pre>
<table><tr><th>Key<th>Use<tr><td>a<td>b</table><ul><li>one<li>two</ul>`

func TestFormats(t *testing.T) {
	for format, want := range map[Format]string{
		Markdown: "# Install\n\nSee [the FAQ](SITE/faq?q=1), **now**. Logo\n\n```go\nif a < b {\n\treturn\n}\n```\n\n| Key | Use |\n|---|---|\n| a | b |\n\n- one\n- two",
		Text:     "Install\nSee the FAQ, now. Logo\nif a < b {\n\treturn\n}\nKey\tUse\na\tb\none\ntwo",
		HTML:     article,
	} {
		got := fetch(t, format, serving("text/html", article)).Page
		if got.Text != want || format != HTML && got.Title != "A guide" {
			t.Errorf("as %s, %q is:\n%s", format, got.Title, got.Text)
		}
	}
	if got := fetch(t, Markdown, serving("text/html", `<base href="/v2/"><a href=a>A</a>`)).Page.Text; got != "[A](SITE/v2/a)" {
		t.Errorf("a link under <base> is %s", got)
	}
}

func TestRefusals(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"larger than 10 MiB": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			for packer, zeros := gzip.NewWriter(w), make([]byte, 1<<20); ; {
				if _, err := packer.Write(zeros); err != nil || packer.Flush() != nil {
					return
				}
			}
		},
		"compressed it as br": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Encoding", "br") },
		"broke off after 4 bytes": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "half")
		},
		"ask for the format html": serving("text/html", strings.Repeat("<div>", 100_000)),
	} {
		if got := fetch(t, Markdown, handler); !strings.Contains(got.Error, want) {
			t.Errorf("want %q, got the error %q", want, got.Error)
		}
	}
}

func TestASpannedCellDoesNotGrowThePage(t *testing.T) {
	got := fetch(t, Markdown, serving("text/html", "<table><tr><td colspan=99999 rowspan=99999>a</table>"))
	if !strings.Contains(got.Page.Text, "a") || len(got.Page.Text) > 100 {
		t.Errorf("got %.200q and the error %q", got.Page.Text, got.Error)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(article), "text/html")
	f.Add([]byte("\xff\xfe<\x00p\x00"), "text/html; charset=gbk")
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		var page Page
		if page.read(body, contentType, Request{URL: "https://example.org/", Format: Text}) == nil && !utf8.ValidString(page.Text) {
			t.Errorf("%q is not UTF-8", page.Text)
		}
	})
}
