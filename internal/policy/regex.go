package policy

import (
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// A pattern of the read or edit permission that starts like this is a JavaScript regular expression,
// as Kilo 5's fileRegex is. It is looked for anywhere in the path from the workspace's root.
const (
	RegexPrefix    = "regex:"
	NotRegexPrefix = "!regex:" // stands for the paths in which it is not found
)

// regexTimeout ends an expression that backtracks without end. A sound one takes microseconds.
const regexTimeout = time.Second

// IsRegex reports whether the rule's pattern is a regular expression.
func (r Rule) IsRegex() bool {
	return strings.HasPrefix(strings.TrimPrefix(r.Pattern, "!"), RegexPrefix)
}

// Negated reports whether the rule is for all paths except some.
func (r Rule) Negated() bool { return strings.HasPrefix(r.Pattern, NotRegexPrefix) }

// CheckRegex returns why the rule's regular expression cannot be used, or nil.
func (r Rule) CheckRegex() error {
	_, err := r.regex()
	return err
}

func (r Rule) regex() (*regexp2.Regexp, error) {
	_, source, _ := strings.Cut(r.Pattern, RegexPrefix)
	compiled, err := regexp2.Compile(source, regexp2.ECMAScript)
	if err == nil {
		compiled.MatchTimeout = regexTimeout
	}
	return compiled, err
}

// pathTest returns the rule's test of a path. Where there is no answer, a rule that restricts holds
// and one that allows does not.
func (r Rule) pathTest() func(path string) bool {
	compiled, broken := r.regex()
	return func(path string) bool {
		if broken == nil {
			if found, err := compiled.MatchString(path); err == nil {
				return found != r.Negated()
			}
		}
		return r.Action != Allow
	}
}
