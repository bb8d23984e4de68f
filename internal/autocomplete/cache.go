package autocomplete

import (
	"slices"
	"strings"
)

const (
	cachedSuggestions = 64
	// anchorBytes on each side of the cursor stand for the place, wherever a client cuts the document.
	anchorBytes = 1 << 10
)

// cache holds the latest suggestions, the oldest first.
type cache []suggestion

type suggestion struct {
	model, name   string
	before, after string
	text          string
}

func (c *cache) add(model string, doc document, text string) {
	before, after := doc.prefix[max(len(doc.prefix)-anchorBytes, 0):], doc.suffix[:min(len(doc.suffix), anchorBytes)]
	*c = append((*c)[max(len(*c)-cachedSuggestions+1, 0):], suggestion{model, doc.name, strings.Clone(before), strings.Clone(after), text})
}

// find returns what is left of a suggestion whose start the user has typed.
func (c *cache) find(model string, doc document) (string, bool) {
	for _, s := range slices.Backward(*c) {
		if s.model != model || s.name != doc.name {
			continue
		}
		closed, ok := s.closedSince(doc.suffix)
		for typed := 0; ok && (typed == 0 || typed < len(s.text)); typed++ {
			earlier, matches := strings.CutSuffix(doc.prefix, s.text[:typed])
			if !matches || !strings.HasSuffix(earlier, s.before) || len(s.before) < anchorBytes && earlier != s.before {
				continue
			}
			if !closed {
				return s.text[typed:], true
			}
			if rest := doc.trim(s.text[typed:], false); typed > 0 && rest != "" {
				return rest, true
			}
		}
	}
	return "", false
}

// closedSince reports whether suffix is still the suggestion's, and whether the editor has put
// closing brackets or quotes before it, as it does when the opening ones are typed.
func (s suggestion) closedSince(suffix string) (closed, ok bool) {
	for added := 0; ; added++ {
		if rest := suffix[added:]; rest[:min(len(rest), anchorBytes)] == s.after {
			return added > 0, true
		} else if rest == "" || strings.IndexByte(closers+quotes, rest[0]) < 0 {
			return false, false
		}
	}
}
