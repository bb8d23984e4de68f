// Package secret keeps known credentials out of text that a model, a log or a page will hold.
package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Placeholder stands where a secret was.
const Placeholder = "[masked secret]"

// Masker replaces the values it was given. The zero value is ready, a nil one masks nothing, and
// it is safe for concurrent use.
type Masker struct {
	mu     sync.RWMutex
	values []string
}

// Add makes m mask values, also as they look inside a JSON string or a URL. It passes over those
// that ordinary text may hold too, such as the "ollama" that stands in for a key.
func (m *Masker) Add(values ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		value = strings.TrimSpace(value)
		if !distinctive(value) {
			continue
		}
		for _, form := range []string{value, inJSON(value), url.QueryEscape(value)} {
			if !slices.Contains(m.values, form) {
				m.values = append(m.values, form)
			}
		}
	}
}

// Mask returns text with each secret replaced by Placeholder.
func (m *Masker) Mask(text string) string {
	if m == nil {
		return text
	}
	found := m.find(text)
	if len(found) == 0 {
		return text
	}
	// Secrets may overlap; replacing them one after another would leave a piece of the second.
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var masked strings.Builder
	done := 0
	for _, s := range found {
		if s.start >= done {
			masked.WriteString(text[done:s.start])
			masked.WriteString(Placeholder)
		}
		done = max(done, s.end)
	}
	masked.WriteString(text[done:])
	return masked.String()
}

type span struct{ start, end int }

func (m *Masker) find(text string) []span {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var found []span
	for _, value := range m.values {
		for from := 0; ; {
			at := strings.Index(text[from:], value)
			if at < 0 {
				break
			}
			from += at + len(value)
			found = append(found, span{from - len(value), from})
		}
	}
	return found
}

func inJSON(value string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string always encodes, and a Builder never fails
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

// distinctive reports whether value is unlikely to turn up in a file by chance.
func distinctive(value string) bool {
	const shortest, fewestDistinct = 8, 5
	distinct := slices.Compact(slices.Sorted(slices.Values([]rune(value))))
	if len(value) < shortest || len(distinct) < fewestDistinct {
		return false
	}
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(words, func(word string) bool { return !filler(word) })
}

// fillers are the words of which people make up a key for a server that wants none.
const fillers = " a access admin any anything api apikey be change changeme cpp default dev dummy empty example " +
	"fake goes here ignored insert is key litellm llama llamacpp lm lmstudio local localai localhost me my needed no none " +
	"not null ollama openai optional pass password placeholder postgres replace required secret sk something studio " +
	"test testing token undefined unused used vllm whatever x xxx your "

func filler(word string) bool {
	letters := strings.TrimRight(word, "0123456789")
	counting, digits := "1234567890", word[len(letters):]
	return strings.HasPrefix(counting, digits) && (letters == "" || strings.Contains(fillers, " "+letters+" "))
}
