package wire

import (
	"bytes"
	"runtime"
	"testing"
	"weak"

	"kilogo/internal/llm"
)

func TestCacheEncodesEachMessageOnceAndForgets(t *testing.T) {
	m := map[rune]*llm.Message{}
	for _, name := range "abcdeX" {
		m[name] = &llm.Message{Origin: string(name)}
	}
	var cache Cache
	for _, step := range []struct{ history, encoded string }{
		{"ab", "ab"}, {"ab", ""}, {"abcde", "cde"}, {"aXcde", "Xc"}, {"ab", "b"},
	} {
		var history []*llm.Message
		for _, name := range step.history {
			history = append(history, m[name])
		}
		encoded := ""
		got := cache.Messages(history, func(m, _ *llm.Message) []byte {
			encoded += m.Origin
			return []byte(m.Origin)
		})
		if string(bytes.Join(got, nil)) != step.history || encoded != step.encoded {
			t.Errorf("%s: got %s after encoding %q, want %q", step.history, got, encoded, step.encoded)
		}
	}
	dropped := weak.Make(m['e'])
	clear(m)
	if runtime.GC(); dropped.Value() != nil {
		t.Error("a message that is no longer sent is still held")
	}
	runtime.KeepAlive(&cache)
}
