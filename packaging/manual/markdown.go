package manual

import "strings"

// prose keeps Markdown from reading plain text as markup, except for what is in backquotes.
func prose(text string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "$", `\$`, "~", `\~`)
	pieces := strings.Split(text, "`")
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = escape.Replace(pieces[i])
	}
	return strings.Join(pieces, "`")
}

// table returns nothing for no rows.
func table(heading []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	escape := strings.NewReplacer("|", `\|`, "\n", " ")
	line := func(cells []string) (text string) {
		for _, cell := range cells {
			text += strings.TrimRight("| "+escape.Replace(cell), " ") + " "
		}
		return text + "|\n"
	}
	text := line(heading) + strings.Repeat("| --- ", len(heading)) + "|\n"
	for _, row := range rows {
		text += line(row)
	}
	return text + "\n"
}
