// Package mentions attaches to a message what it names with an @.
package mentions

import (
	"regexp"
	"strings"
	"sync"
)

// An @ after a letter is in an e-mail address, and one after a backslash is switched off. Code
// between backticks is matched so that it is passed over.
var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s)```.*?```|`[^`\n]*`|" + `(?:^|[\s\p{Z}(])@(?:"([^"\n]+)"|((?:\\ |[^\s\p{Z}` + "`" + `])+))`)
})

// find returns what follows each @ in text, once.
func find(text string) (targets []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	seen := map[string]bool{"": true}
	for _, match := range mention().FindAllStringSubmatch(text, -1) {
		if target := match[1] + strings.ReplaceAll(withoutPunctuation(match[2]), `\ `, " "); !seen[target] {
			seen[target], targets = true, append(targets, target)
		}
	}
	return targets
}

// withoutPunctuation takes off what belongs to the sentence. A bracket that the target opened is its own.
func withoutPunctuation(target string) string {
	if target == "." || target == ".." {
		return target
	}
	unopened := strings.Count(target, ")") - strings.Count(target, "(")
	for {
		target = strings.TrimRight(strings.TrimSuffix(target, "'s"), `.,;:!?"'。，、；：！？`)
		if unopened <= 0 || !strings.HasSuffix(target, ")") {
			return target
		}
		target, unopened = target[:len(target)-1], unopened-1
	}
}
