package term

import "strings"

// Fence returns text as a Markdown code block that nothing in the text can end.
func Fence(language, text string) string {
	longest, run := 2, 0
	for _, char := range []byte(text) {
		if run++; char != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + language + "\n" + strings.TrimRight(Text(text), "\n") + "\n" + ticks
}
