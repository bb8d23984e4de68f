package server

import (
	"encoding/json"
	"strings"
	"testing"

	"kilogo/internal/api"
)

func FuzzShortenKeepsWhatIsNearTheCursor(f *testing.F) {
	f.Add(`say("é <\\", "prefix")`+"\n", "suffix")
	f.Add(`\`, `"`)
	f.Fuzz(func(t *testing.T, line, path string) {
		var whole, short api.Cursor
		text := strings.Repeat(line, 3*nearCursor/(len(line)+1))
		body, _ := json.Marshal(api.Cursor{Prefix: text, Suffix: text, Path: path, OpenFiles: []api.Excerpt{{Path: "prefix", Text: "a b"}}})
		_ = json.Unmarshal(body, &whole)
		if err := json.Unmarshal(cursorInput{}.Shorten(body), &short); err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(whole.Prefix, short.Prefix) || !strings.HasPrefix(whole.Suffix, short.Suffix) || short.Path != whole.Path ||
			min(len(short.Prefix), len(short.Suffix)) < min(len(whole.Prefix), nearCursor/6) || short.OpenFiles[0] != whole.OpenFiles[0] {
			t.Fatalf("%d and %d of %d bytes are left, and the path %q", len(short.Prefix), len(short.Suffix), len(whole.Prefix), short.Path)
		}
		if len(line) < 1000 && strings.Contains(line, " ") && len(short.Prefix) == len(whole.Prefix) {
			t.Error("nothing was cut")
		}
		cursorInput{}.Shorten([]byte(line)) // what is no JSON is left for the decoder to refuse
	})
}
