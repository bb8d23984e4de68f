package limits_test

import (
	"fmt"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/lsp/lsptest"
)

// ofNames are the limits on names, and on how many things are looked at.
func ofNames() []crossing {
	watching := func(t *testing.T, r *rig.Rig) {
		server(strings.Replace(asMCP, `"url"`, `"watchPaths": [`+rig.JSON(r.Path("d"))+`], "url"`, 1), answering(""))(t, r)
	}
	var started []llmtest.Step
	for i := range 65 { // each start waits for a line that never comes, and so for the end
		started = append(started, llmtest.Use("call_tool", fmt.Sprintf(`{"name": "background_process", "arguments": {"action": "start", "command": "echo %d", "ready": {"pattern": "never"}}}`, i)))
	}
	return []crossing{
		{name: "name of a worktree", given: given(repository), args: words{"worktree", "create", strings.Repeat("w", 61)}, says: words{"use up to 60 letters"}},
		{
			name: "name of a skill", goesOn: true, model: told(), says: words{"a name of at most 64 bytes"},
			given: given(file(skillFile, "---\nname: "+strings.Repeat("s", 65)+"\ndescription: A skill\n---\n")),
		},
		{
			name: "description of a skill", goesOn: true, given: given(filled(skillFile, "---\ndescription: ", "word ", 200, "kept "+strings.Repeat("word ", 5)+"dropped\n---\n")),
			model: []llmtest.Step{llmtest.Use("skill", `{"name": "word"}`), {Expect: words{"kept"}, Reject: words{"dropped"}, Say: "Noted."}},
		},
		{name: "watched files", given: given(file("d/a", ""), copies("d/a", "d/a%d", 1999), watching), goesOn: true, model: told(), says: words{"more than 2000 files and folders", "name fewer"}},
		{
			name: "files shown for problems", goesOn: true, args: words{"run", "fix @problems"}, model: told("the 32 files that were changed last"),
			given: given(toyServers(1, lsptest.Command("pull")...), file("b", "bad x\n"), copies("b", "b%d.toy", 33)),
		},
		{
			name: "words of a brace expansion", given: given(settings(`{"permission": {"bash": {"rm *": "deny"}}}`)), says: words{"cannot be told in advance"},
			model: []llmtest.Step{llmtest.Use("bash", `{"command": "{echo,`+strings.Repeat("x,", 63)+`x}"}`)},
		},
		{name: "results of the index", args: words{"index", "search", "--limit", "1001", "needle"}, says: words{"between 1 and 1000"}},
		{name: "ended background processes", goesOn: true, model: append(started, llmtest.Use("call_tool", `{"name": "background_process", "arguments": {"action": "list"}}`),
			llmtest.Step{Expect: words{"bg65 "}, Reject: words{"bg1 "}, Say: "Noted."})},
	}
}
