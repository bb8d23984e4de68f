package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// An example must use the command, and only flags that it has.
func TestEveryCommandHasAnExample(t *testing.T) {
	root := Commands()
	quoted, end := regexp.MustCompile(`"[^"]*"|'[^']*'`), regexp.MustCompile(` [|>#&].*|\)$|  .*`)
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.SplitSeq(quoted.ReplaceAllString(cmd.Example, "TEXT"), "\n") {
			_, arguments, _ := strings.Cut(line, "kilogo ")
			named, flags, err := root.Find(strings.Fields(end.ReplaceAllString(arguments, "")))
			if err == nil {
				err = named.ParseFlags(flags)
			}
			if err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
		for _, member := range cmd.Commands() {
			visit(member)
		}
	}
	visit(root)
}
