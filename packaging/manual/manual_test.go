package manual

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
)

func contains(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			t.Errorf("no %q in:\n%s", text, page)
		}
	}
}

func TestHelpTextStaysText(t *testing.T) {
	root, run := &cobra.Command{Use: "tool"}, func(*cobra.Command, []string) {}
	find := &cobra.Command{Use: "find", Short: "Find files", Long: "Skips\n.env and `*.key`, but not *.go", Example: `  tool find 'a\b'`, Run: run}
	find.Flags().StringP("kind", "k", "file", "the `KIND`: file|<dir>")
	find.Flags().Bool("unlisted", false, "")
	find.Flags().Lookup("unlisted").Hidden = true
	root.AddCommand(find, &cobra.Command{Use: "unlisted", Hidden: true, Run: run})

	markdown, man := Commands(root), ManPages(root, time.Unix(0, 0))
	contains(t, markdown, "[`find`](#tool-find)", "## tool find\n", "`*.key`, but not \\*.go", "| `-k, --kind KIND` | the KIND: file\\|\\<dir> (default: file) |")
	contains(t, man["tool-find.1"], "\n\\&.env", `\-k, \-\-kind KIND`, `tool find \(aqa\eb\(aq`)
	if len(man) != 2 || strings.Contains(markdown+man["tool.1"]+man["tool-find.1"], "unlisted") {
		t.Error("something hidden is shown")
	}
}

func TestSettingsShowDefaultsAndWhatAProjectMayDo(t *testing.T) {
	keys, err := config.Keys()
	if err != nil {
		t.Fatal(err)
	}
	page, err := Settings(keys)
	if err != nil {
		t.Fatal(err)
	}
	contains(t, page, "| `sandbox.limits.processes` | integer | `4096` | lower |", "| `sandbox.writable_paths` | list of strings | | never |",
		"| `provider.NAME.options.apiKey` | string | | |", "Its keys are those of `provider.NAME`.", "| `mode` | An earlier spelling of agent. |")
}
