package main

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kilogo/internal/term"
)

var (
	placeholder = regexp.MustCompile(`\{\w+\}`)
	// What the user is told to type, or to look for: a slash command, a variable, a quoted command, a file or a link.
	typed = regexp.MustCompile("\\B/[a-z][a-z0-9-]+|\\$[A-Z]+|`[^`]+`|\\b\\w+\\.(?:md|json)\\b|\\]\\(command:[^)]+\\)")
)

func placeholders(text string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(placeholder.FindAllString(text, -1)))), " ")
}

func check(message, translation string) error {
	switch {
	case strings.TrimSpace(translation) == "":
		return errors.New("it is empty")
	case placeholders(translation) != placeholders(message):
		return fmt.Errorf("its placeholders must be [%s]", placeholders(message))
	case term.Text(translation) != translation:
		return errors.New("it has a control character, which a terminal would show as an escape")
	}
	for _, word := range typed.FindAllString(message, -1) {
		if !strings.Contains(translation, word) {
			return fmt.Errorf("it must keep %s", word)
		}
	}
	return nil
}

func checkAll(translations map[string]string) (problems error) {
	for _, message := range slices.Sorted(maps.Keys(translations)) {
		if err := check(message, translations[message]); err != nil {
			problems = errors.Join(problems, fmt.Errorf("the translation of %q: %w", message, err))
		}
	}
	return problems
}
