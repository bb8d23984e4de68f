package words

import (
	"strings"
	"testing"
)

func FuzzQuestion(f *testing.F) {
	f.Add("where are HTTPRequests retried_2 in 日本語 İng")
	f.Fuzz(func(t *testing.T, text string) {
		for identifier := range Identifiers(text) {
			if identifier == "" || !strings.Contains(text, identifier) {
				t.Errorf("%q is not in %q", identifier, text)
			}
		}
		Question(text) // it must not panic
	})
}
