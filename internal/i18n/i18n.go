// Package i18n is the message catalog of the terminal, the web app and the editor extension.
// A message's key is its English text, so English reads no file.
package i18n

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"
)

// shown is the process's language, or nil for English.
var shown atomic.Pointer[Catalog]

// Use makes T speak the first of locales that is offered, or else English.
func Use(locales ...string) {
	if code := Match(locales...); code == English {
		shown.Store(nil)
	} else if current := shown.Load(); current == nil || current.Language.Code != code {
		shown.Store(Load(code))
	}
}

// Count is T for a message about a number. Only English has a singular; a translation of other fits any {count}.
func Count(count int, one, other string) string {
	if count == 1 && translation(other) == "" {
		return T(one, "count", count)
	}
	return T(other, "count", count)
}

func translation(message string) string {
	if catalog := shown.Load(); catalog != nil {
		return catalog.Messages[message]
	}
	return ""
}

// T translates message, which must be a literal, and fills its placeholders from pairs of a name
// and a value: T("Saved {path}.", "path", path).
func T(message string, pairs ...any) string {
	if message = cmp.Or(translation(message), message); len(pairs) == 0 {
		return message
	}
	swaps := make([]string, 0, len(pairs))
	for i := 0; i+1 < len(pairs); i += 2 {
		swaps = append(swaps, fmt.Sprint("{", pairs[i], "}"), fmt.Sprint(pairs[i+1]))
	}
	return strings.NewReplacer(swaps...).Replace(message)
}
