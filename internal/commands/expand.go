package commands

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"kilogo/internal/config"
)

var (
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(ARGUMENTS|[1-9]\d?)`) })
	argument    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)`) })
)

// Expand returns the call's prompt, with piped after its arguments. run gives the output of a shell
// line of the template. Neither an argument nor such output is ever searched for more to run.
func (c *Call) Expand(piped string, run func(line string) (string, error)) (string, error) {
	arguments := strings.TrimSpace(c.Arguments + "\n" + piped)
	switch {
	case c.compose != nil:
		return c.compose(arguments), nil
	case c.Skill != nil:
		return strings.TrimSpace(fmt.Sprintf("Use the %s skill.\n\n%s", c.Name, arguments)), nil
	case c.workflow:
		return strings.TrimSpace(c.Template + "\n\n" + arguments), nil
	}
	if err := c.checkSize(arguments); err != nil {
		return "", err
	}
	values, used := newValues(c.Template, arguments)
	var text strings.Builder
	done := 0
	for _, at := range config.ShellLine().FindAllStringSubmatchIndex(c.Template, -1) {
		output, err := run(values.fillLine(c.Template[at[2]:at[3]]))
		if err != nil {
			return "", fmt.Errorf("/%s cannot run `%s`: %w", c.Name, c.Template[at[2]:at[3]], err)
		}
		text.WriteString(values.fill(c.Template[done:at[0]]) + output)
		done = at[1]
	}
	text.WriteString(values.fill(c.Template[done:]))
	if !used {
		return strings.TrimSpace(strings.TrimSpace(text.String()) + "\n\n" + arguments), nil
	}
	return strings.TrimSpace(text.String()), nil
}

// checkSize refuses a template that would multiply its arguments, or the output of shell lines, beyond use.
func (c *Call) checkSize(arguments string) error {
	const most = 1000
	places := len(placeholder().FindAllStringIndex(c.Template, most+1))
	if places+len(config.ShellLine().FindAllStringIndex(c.Template, most+1)) > most {
		return fmt.Errorf("/%s has more than %d placeholders and shell lines; use fewer", c.Name, most)
	}
	return c.checkRepeats(places, arguments)
}

func (c *Call) checkRepeats(places int, arguments string) error {
	const most = 32 << 20
	if places*len(arguments) > most {
		return fmt.Errorf("/%s would repeat its arguments to over %d MiB; put them in a file, and name that", c.Name, most>>20)
	}
	return nil
}

// FillSkill puts arguments into a skill's instructions, where $1 is no placeholder.
func (c *Call) FillSkill(instructions, arguments string) (string, error) {
	if err := c.checkRepeats(strings.Count(instructions, "$ARGUMENTS"), arguments); err != nil {
		return "", err
	}
	return strings.ReplaceAll(instructions, "$ARGUMENTS", arguments), nil
}

// ShellLines returns the lines that Expand runs.
func (c *Call) ShellLines(piped string) (lines []string) {
	_, _ = c.Expand(piped, func(line string) (string, error) { lines = append(lines, line); return "", nil }) // the real expansion reports a failure
	return lines
}

// Written returns the part of the prompt that people wrote, in which an @ is a mention.
func (c *Call) Written() string {
	text, _ := c.Expand("", func(string) (string, error) { return " ", nil }) // the real expansion reports a failure
	return text
}

// values are what the placeholders of a template stand for.
type values struct {
	all     string
	words   []string
	highest int // this one takes the remaining words
}

func newValues(template, arguments string) (v values, used bool) {
	v.all = arguments
	for _, match := range placeholder().FindAllStringSubmatch(template, -1) {
		n, _ := strconv.Atoi(match[1]) // 0 for ARGUMENTS
		v.highest, used = max(v.highest, n), true
	}
	if v.highest > 0 {
		for _, match := range argument().FindAllStringSubmatch(arguments, -1) {
			v.words = append(v.words, match[1]+match[2]+match[3])
		}
	}
	return v, used
}

func (v values) of(name string) string {
	switch n, err := strconv.Atoi(name[1:]); {
	case err != nil:
		return v.all
	case n > len(v.words):
		return ""
	case n == v.highest:
		return strings.Join(v.words[n-1:], " ")
	default:
		return v.words[n-1]
	}
}

func (v values) fill(text string) string { return placeholder().ReplaceAllStringFunc(text, v.of) }

// fillLine fills a shell line. Plain words go in as they are, so that permission rules can judge
// them. Anything else goes in through a variable, which the shell never reads as code.
func (v values) fillLine(line string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" _-+=.,:/@%~^", r)
	}
	var variables, filled strings.Builder
	done := 0
	for i, at := range placeholder().FindAllStringIndex(line, -1) {
		value := v.of(line[at[0]:at[1]])
		if strings.ContainsFunc(value, special) {
			fmt.Fprintf(&variables, "argument%d=%s; ", i, quote(value))
			value = fmt.Sprintf(map[byte]string{0: `"${argument%d}"`, '"': `${argument%d}`, '\'': `'"${argument%d}"'`}[openQuote(line[:at[0]])], i)
		}
		filled.WriteString(line[done:at[0]] + value)
		done = at[1]
	}
	return variables.String() + filled.String() + line[done:]
}

// quote returns text as one word for a POSIX shell.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// openQuote returns the quote that is open at the end of a shell line, or 0.
func openQuote(line string) (open byte) {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && open != '\'':
			i++
		case c == open:
			open = 0
		case open == 0 && (c == '"' || c == '\''):
			open = c
		}
	}
	return open
}

// JoinArguments returns a command line's words as arguments, quoted so that each stays one.
func JoinArguments(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if len(words) > 1 && (word == "" || strings.ContainsFunc(word, unicode.IsSpace)) {
			if quoted[i] = `"` + word + `"`; strings.Contains(word, `"`) {
				quoted[i] = "'" + word + "'"
			}
		}
	}
	return strings.Join(quoted, " ")
}
