package limits_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
	"kilogo/internal/lsp/lsptest"
	"kilogo/internal/testenv"
)

func ofSubagents() []crossing {
	delegate := llmtest.Call{Name: "task", Args: `{"description": "a job", "prompt": "work", "subagent_type": "general"}`}
	delegating := func(n int) []llmtest.Step { return []llmtest.Step{{Calls: slices.Repeat([]llmtest.Call{delegate}, n)}} }
	reports := func(n int) []llmtest.Step { return slices.Repeat([]llmtest.Step{llmtest.Say("A report.")}, n) }
	var batches []llmtest.Step
	for batch := range 10 { // the same reports ten times would pass for a loop
		batches = slices.Concat(batches, delegating(20), slices.Repeat([]llmtest.Step{llmtest.Say(fmt.Sprint("Report ", batch))}, 20))
	}
	return []crossing{
		{name: "levels of subagents", goesOn: true, model: slices.Concat(delegating(1), delegating(1), told(`there is no tool "task"`), told("Noted."))},
		{
			name: "subagents of a reply, which wait", goesOn: true,
			model: slices.Concat(delegating(33), reports(33), []llmtest.Step{{Reject: words{"do this yourself"}, Say: "Noted."}}),
		},
		{
			name: "subagents at once", goesOn: true, given: given(settings(`{"subagent_depth": 40}`)),
			model: slices.Concat(slices.Repeat(delegating(1), 33), told("32 at once", "do this yourself"), reports(32)),
		},
		{name: "subagents of a turn", goesOn: true, model: append(batches, calls("task", delegate.Args, "200 subagents", "do this yourself")...)},
	}
}

// toyServers sets up n language servers for .toy files.
func toyServers(n int, command ...string) maker {
	servers := map[string]any{}
	for i := range n {
		servers[fmt.Sprint("toy", i)] = map[string]any{"command": command, "extensions": words{".toy"}, "wait": 170_000}
	}
	return settings(rig.JSON(map[string]any{"lsp": servers, "sandbox": map[string]any{"readable_paths": words{filepath.Dir(lsptest.Command("")[0])}}}))
}

func ofLanguageServers() []crossing {
	toy := lsptest.Command("pull")
	write := func(texts ...string) []llmtest.Step {
		return calls("write", `{"filePath": "new.toy", "content": "bad news"}`, texts...)
	}
	return []crossing{
		{name: "language servers", goesOn: true, given: given(toyServers(9, toy...)), model: write("bad news", "toy8 is not started", "at most 8")},
		{
			name: "a message of a language server", goesOn: true, model: write("Wrote new.toy"), says: words{"toy0 failed"},
			given: given(toyServers(1, "sh", "-c", `printf 'Content-Length: 9000000000\r\n\r\n'; exec cat /dev/zero`)),
		},
		{
			name: "errors after an edit", goesOn: true,
			given: given(toyServers(1, lsptest.Command("push")...), file("a.toy", "def x\n"), filled("b", "", "use x\n", 10, ""), copies("b", "b%d.toy", 4)),
			model: []llmtest.Step{
				llmtest.Use("edit", `{"filePath": "a.toy", "oldString": "x", "newString": "y"}`),
				{Expect: words{"b2.toy:10:", "10 more"}, Reject: words{"b3.toy:"}, Say: "Noted."},
			},
		},
		{
			name: "problems to attach", goesOn: true, args: words{"run", "fix @problems"}, model: told("10 more"),
			given: given(toyServers(1, toy...), filled("b", "", "bad x\n", 10, ""), copies("b", "b%d.toy", 11)),
		},
	}
}

func ofPDFs() []crossing {
	const tooMuchMemory = "takes over 512 MiB of memory"
	read := func(texts ...string) []llmtest.Step { return calls("read", `{"filePath": "a.pdf"}`, texts...) }
	return []crossing{
		{name: "memory of pdftotext", goesOn: true, given: given(needs("pdftotext"), pdfFile("q ", 3_000_000)), model: read(tooMuchMemory)},
		{name: "forms in a PDF", goesOn: true, given: given(noPrograms, pdfFile("(Drawn)Tj /X Do", 1)), model: read("Drawn", "over 32 deep are left out")},
		// Its page draws itself twice as a form, and each level holds its own copy.
		{name: "memory of the built-in PDF reader", goesOn: true, given: given(noPrograms, pdfFile("/X Do /X Do"+strings.Repeat(" ", 12*mib), 1)), model: read(tooMuchMemory)},
		{name: "a page of a PDF", goesOn: true, given: given(noPrograms, pdfFile(" ", 65*mib)), model: read("expands to over 64 MiB")},
		{name: "operands in a PDF", goesOn: true, given: given(noPrograms, pdfFile("1 ", 300_000)), model: read("operands")},
	}
}

func needs(program string) maker {
	return func(t *testing.T, _ *rig.Rig) { testenv.Program(t, program) }
}

func noPrograms(_ *testing.T, r *rig.Rig) { r.Env = append(r.Env, "PATH="+r.Path("none")) }

// pdfFile makes a.pdf, whose one page has unit n times among its instructions.
func pdfFile(unit string, n int) maker {
	return func(t *testing.T, r *rig.Rig) { r.Write("a.pdf", rig.PDF(t, strings.Repeat(unit, n))) }
}
