package autocomplete

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"kilogo/internal/api"
	"kilogo/internal/llm"
	"kilogo/internal/provider/fim"
	"kilogo/internal/provider/wire"
)

func at(text string) document {
	prefix, suffix, _ := strings.Cut(text, "‸")
	return document{prefix: prefix, suffix: suffix}
}

func TestTrim(t *testing.T) {
	for _, c := range []struct{ doc, text, want string }{
		{"f(‸)", "a, b)", "a, b"},
		{"f(‸);", "a, b);\nnext()", "a, b"},
		{"f(‸)", "g(x)", "g(x)"},
		{"f(g(‸)", "x), y)", "x), y"},
		{"f([‸])", "1, 2])", "1, 2"},
		{"f(‸)", `":)")`, `":)"`},
		{`f("hel‸")`, `lo")`, "lo"},
		{"x = ‸;", "1;", "1"},
		{"f(‸)", ")", ""},
		{"if ‸ {", "ok(x) {", "ok(x)"},
		{"  a,‸)", " b)", " b"},
		{"‸(a)", "call(a)", "call"},
		{"f(‸", "a)", "a)"},
		{"func f() {\n\t‸\n}\n", "a()\n}\n\nfunc g() {", "a()"},
		{"func f() {‸\n}\n", "\n\ta()\n}", "\n\ta()"},
		{"func f() {\n\t‸\n}\n", "if x {\n\t\ta()\n\t}\n}", "if x {\n\t\ta()\n\t}"},
		{"\tif x {‸\n}\n", "\n\t\ta()\n\t}\n}", "\n\t\ta()\n\t}"},
		{"‸\n}", "a {\nb\n}\n}", "a {\nb\n}"},
		{"a = 1\n‸\n\nc = 3\n", "b = 2\nc = 3\nd = 4", "b = 2"},
		{"a = 1\n‸\nc = 3\n", "c = 3", ""},
		{"  go(a)\n  ‸", "go(a)", ""},
		{"‸", "a\nb\nb\nb\nb", "a\nb"},
		{"‸\nend", "a\nb\nb\nc\nend", "a\nb\nb\nc"},
		{"x = ‸", "1<|endoftext|>junk", "1"},
		{"key = ‸", "[masked secret]", ""},
		{"a‸", "b\r\nc\n\n\nd", "b\nc"},
	} {
		if got := at(c.doc).trim(c.text, false); got != c.want {
			t.Errorf("%q in %q gives %q, want %q", c.text, c.doc, got, c.want)
		}
	}
	if got := at("‸").trim("whole()\nhal", true); got != "whole()" {
		t.Errorf("a reply that was cut off gives %q", got)
	}
}

func FuzzTrim(f *testing.F) {
	f.Add("f(é", ")\n}", "a\n\n\n\"é\\)")
	f.Fuzz(func(t *testing.T, prefix, suffix, text string) {
		got := document{prefix: prefix, suffix: suffix}.trim(text, false)
		if !strings.HasPrefix(plain(text), got) || utf8.ValidString(prefix+" "+suffix+" "+text) && !utf8.ValidString(got) {
			t.Errorf("%q is no start of %q", got, text)
		}
	})
}

func TestCacheServesTypingThroughASuggestion(t *testing.T) {
	var c cache
	long := strings.Repeat("filler\n", 400)
	c.add("m", at(long+"x = ‸\nend"), "sum(a, b);")
	for doc, want := range map[string]string{
		long + "x = ‸\nend": "sum(a, b);", long[70:] + "x = su‸\nend": "m(a, b);", long + "x = sum(a‸)\nend": ", b",
		long + "x = sx‸\nend": "", long + "x = sum(a, b);‸\nend": "", long + "x = ‸\nother": "", long + "y = ‸\nend": "",
	} {
		if got, found := c.find("m", at(doc)); got != want || found != (want != "") {
			t.Errorf("…%q gives %q, %v", doc[len(doc)-24:], got, found)
		}
	}
	if _, found := c.find("another", at(long+"x = ‸\nend")); found {
		t.Error("one model's suggestion was given as another's")
	}
}

func TestBestPassageHoldsTheNearestNames(t *testing.T) {
	names := nearbyNames("distant(nearest")
	filler := func(lines int) string { return strings.Repeat("neatest\n", lines) }
	for text, want := range map[string]string{
		"": "", filler(50): "", "distant": "distant", "nearest\n" + filler(50): "nearest\n" + filler(19),
		"distant\n" + filler(39) + "nearest":                         filler(10) + "nearest",
		"nearest\n" + filler(48) + "nearest\ndistant\n" + filler(30): filler(9) + "nearest\ndistant\n" + filler(9),
	} {
		if got := bestPassage(text, names); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

// slowModel notes its questions, and answers after a second.
type slowModel struct {
	mu    sync.Mutex
	asked []string
}

func (m *slowModel) Stream(ctx context.Context, req llm.Request, _ func(llm.Event)) (llm.Reply, error) {
	m.mu.Lock()
	m.asked = append(m.asked, req.Messages[0].Text())
	m.mu.Unlock()
	select {
	case <-ctx.Done():
		return llm.Reply{}, ctx.Err()
	case <-time.After(time.Second):
		return llm.Reply{Message: &llm.Message{Blocks: []llm.Block{{Kind: llm.Text, Text: "<insert>!</insert>"}}}}, nil
	}
}

func (m *slowModel) setup(window int) Setup {
	return Setup{
		Model: &fim.Model{Window: window, Chat: func(wire.Endpoint) llm.Model { return m }, Meter: func(m llm.Model) llm.Model { return m }},
		Shows: func(path string) (string, bool) { return path, true }, Mask: func(text string) string { return text },
		Search: func(string, []string) []api.Excerpt { return nil },
	}
}

func TestBurstOfKeysAsksForItsFirstAndLastOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Completer
		var model slowModel
		var keys sync.WaitGroup
		const word = "typing"
		for i := range len(word) {
			keys.Go(func() {
				got, err := c.Complete(t.Context(), model.setup(0), api.Cursor{Path: "a", Prefix: word[:i+1]})
				if last := i == len(word)-1; err != nil || (got.Text == "!") != last || (got.Skipped == "superseded") == last {
					t.Errorf("key %d got %+v, %v", i, got, err)
				}
			})
			time.Sleep(debounce / 2)
		}
		if keys.Wait(); len(model.asked) != 2 {
			t.Errorf("the model was asked %q", model.asked)
		}
	})
}

func TestRequestFitsASmallWindowAndWaitsForNoSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var model slowModel
		setup, line := model.setup(2048), strings.Repeat("é", 1<<20)
		setup.Search = func(_ string, names []string) []api.Excerpt {
			time.Sleep(time.Hour)
			return []api.Excerpt{{Path: "b", Text: "func " + names[0] + line}}
		}
		var c Completer
		for i, searched := range []bool{false, true} {
			if _, err := c.Complete(t.Context(), setup, api.Cursor{Prefix: line + " nearest(", Suffix: line, Manual: true}); err != nil {
				t.Fatal(err)
			}
			if asked := model.asked[i]; len(asked) > 4096 || !utf8.ValidString(asked) || strings.Contains(asked, "func nearest") != searched {
				t.Errorf("request %d has %d bytes: %.200q", i, len(asked), asked)
			}
			c.Wait()
		}
	})
}
