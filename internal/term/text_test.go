package term

import "testing"

func TestControlCharactersAreShownNotObeyed(t *testing.T) {
	for input, want := range map[string]string{
		"plain 日本語\tand\nlines": "plain 日本語\tand\nlines",
		"dos\r\nover\rwrite":    "dos\nover\\x0dwrite",
		"\x1b]52;c;aGk=\a":      `\x1b]52;c;aGk=\x07`,
		"\u009b2J \x9b2J":       "\\x9b2J \uFFFD2J",
		"rm \u202egol.":         `rm \u202egol.`,
	} {
		if got := Text(input); got != want {
			t.Errorf("Text(%q) = %q, want %q", input, got, want)
		}
	}
	if got := Line("a\nb\tc"); got != `a\nb c` {
		t.Errorf("Line = %q", got)
	}
}
