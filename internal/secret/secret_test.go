package secret

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestMask(t *testing.T) {
	var m Masker
	m.Add("sk-9f8e7d6c5b4a\n", "5b4a-tail-0192", `p@ss "w0rd"/&9`)
	for text, want := range map[string]string{
		"a sk-9f8e7d6c5b4a b sk-9f8e7d6c5b4a": "a * b *",
		"<sk-9f8e7d6c5b4a-tail-0192>":         "<*>",
		`{"k":"p@ss \"w0rd\"/&9"}`:            `{"k":"*"}`,
		"?k=p%40ss+%22w0rd%22%2F%269":         "?k=*",
		"sk-9f8e7d6c5b4":                      "sk-9f8e7d6c5b4",
	} {
		if got := m.Mask(text); got != strings.ReplaceAll(want, "*", Placeholder) {
			t.Errorf("Mask(%q) = %q", text, got)
		}
	}
}

func TestStandInsForKeysAreNotMasked(t *testing.T) {
	for _, value := range []string{
		"", "ollama", "EMPTY", "lm-studio", "not-needed", "sk-no-key-required", "YOUR_API_KEY_HERE", "password123",
		"xxxxxxxxxxxxxxxx", "sk-1234567890", "placeholder", "postgres",
	} {
		var m Masker
		m.Add(value)
		if text := "key = " + value; m.Mask(text) != text {
			t.Errorf("%q was masked", value)
		}
	}
}

func TestAddWhileMasking(t *testing.T) {
	var m Masker
	var workers sync.WaitGroup
	for i := range 8 {
		workers.Go(func() {
			value := fmt.Sprint("q7w8e9r0-", i)
			if m.Add(value); m.Mask(value) != Placeholder {
				t.Errorf("%q was not masked", value)
			}
		})
	}
	workers.Wait()
}

func BenchmarkMask(b *testing.B) {
	var m Masker
	for i := range 5 {
		m.Add(fmt.Sprint("sk-9f8e7d6c5b4a39281706f5e4d3c2b1a0-", i))
	}
	text := strings.Repeat("func process(items []string) (results map[string]int)\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		m.Mask(text)
	}
}
