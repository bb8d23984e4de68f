package manual

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// ManPages returns a page for each command, by file name.
func ManPages(root *cobra.Command, date time.Time) map[string]string {
	pages := map[string]string{}
	for _, cmd := range listed(root) {
		var page strings.Builder
		fmt.Fprintf(&page, ".TH %s 1 %s \"kilogo %s\"\n.nh\n.ad l\n", strings.ToUpper(slug(cmd)), date.Format(time.DateOnly), root.Version)
		fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", roff(slug(cmd)), roff(cmd.Short))
		fmt.Fprintf(&page, ".SH SYNOPSIS\n\\fB%s\\fR\n", roff(usage(cmd)))
		fmt.Fprintf(&page, ".SH DESCRIPTION\n%s\n", strings.ReplaceAll(roff(description(cmd)), "\n\n", "\n.PP\n"))
		var commands []option
		for _, member := range members(cmd) {
			commands = append(commands, option{slug(member) + "(1)", member.Short})
		}
		page.WriteString(manList("OPTIONS", options(cmd)) + manList("COMMANDS", commands))
		fmt.Fprintf(&page, ".SH EXAMPLES\n%s\n", strings.ReplaceAll(roff(examples(cmd)), "\n", "\n.br\n"))
		if cmd.HasParent() {
			fmt.Fprintf(&page, ".SH SEE ALSO\n.BR %s (1)\n", roff(slug(cmd.Parent())))
		}
		pages[slug(cmd)+".1"] = page.String()
	}
	return pages
}

func manList(heading string, entries []option) string {
	if len(entries) == 0 {
		return ""
	}
	text := ".SH " + heading + "\n"
	for _, entry := range entries {
		text += fmt.Sprintf(".TP\n\\fB%s\\fR\n%s\n", roff(entry.name), roff(entry.meaning))
	}
	return text
}

// roff escapes what would be a request, or be set in a character that a shell does not know.
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(text)
	return strings.ReplaceAll("\n"+text, "\n.", "\n\\&.")[1:]
}
