//go:build unix

package terminal

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"kilogo/e2e/rig"
	"kilogo/internal/i18n"
)

func TestLanguageFollowsTheSystemUntilItIsSet(t *testing.T) {
	w := newWindow(t, "reject Answer this request in\nsay One.\nexpect Answer this request in Arabic\nsay Two.\nreject Answer this request in\nsay Three.")
	de, ar := i18n.Load("de").Messages, i18n.Load("ar").Messages
	const prompt = "Ask anything · / commands · @ files · ! shell"
	w.supervise("env", "LANG=de_DE.UTF-8", rig.Binary()).await(de[prompt]).send("one").await("One.", de[prompt])
	w.send("/language Klingon").await(strings.ReplaceAll(de["there is no language {name}; /language lists them"], "{name}", "Klingon"))
	w.send("/language").await("Deutsch").write("arabic").awaitGone("Deutsch").press("Enter").await(ar[prompt])
	w.send("two").await("Two.", ar[prompt])
	w.send("/language auto").await(de[prompt]).send("three").await("Three.")
	if prefix := w.Model.Prefix(); prefix.Breaks != 0 {
		t.Errorf("a change of language cost the cache: %+v", prefix)
	}
}

// A table's values start in one column, and no row wraps, whatever the width of the script's letters.
func TestStatusLinesUpInEveryLanguage(t *testing.T) {
	w := newWindow(t, "")
	w.width = 50
	w.start()
	for _, language := range i18n.Offered() {
		w.send("/language " + language.Code).await(": " + language.Code + "\n").send("/status")
		var table string
		w.until("the table", func() bool {
			shown := w.stable(w.history())
			table = shown[strings.LastIndex(shown, ": "+language.Code+"\n"):]
			return strings.Contains(table, "$0.00") && strings.Contains(table, "ses_")
		})
		columns := map[int]bool{}
		for row := range strings.Lines(table) {
			for _, value := range []string{"ses_", "fake/model"} {
				if before, _, found := strings.Cut(row, value); found && !strings.Contains(row, " · ") {
					columns[ansi.StringWidth(before)] = true
				}
			}
			if ansi.StringWidth(strings.TrimRight(row, " \n")) > w.width {
				t.Errorf("in %s, this row is too wide: %s", language.Code, row)
			}
		}
		if len(columns) != 1 {
			t.Errorf("in %s, the values start in columns %v:\n%s", language.Code, columns, table)
		}
	}
}
