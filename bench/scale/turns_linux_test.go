package scale

import (
	"fmt"
	"strings"

	"kilogo/e2e/rig"
	"kilogo/internal/llmtest"
)

// turn is one message of the user's, and what the model does about it.
type turn struct {
	name string
	plan func(p project) plan
}

type plan struct {
	steps  []llmtest.Step
	put    dialog // is what they put to the user
	result string // is in what the last step gave the model
	reply  string // comes before the final word
	// file must hold content afterwards.
	file, content string
	cold          bool // the launch is timed too
	rehearsed     bool // the steps are taken in the turn before too, which starts a server
	session       string
}

func use(tool string, args object) llmtest.Step { return llmtest.Use(tool, rig.JSON(args)) }

func call(tool string, args object, result string) plan {
	return plan{steps: []llmtest.Step{use(tool, args)}, result: result}
}

// callRare calls a tool that is not described in each request.
func callRare(tool string, args object, result string) plan {
	return call("call_tool", object{"name": tool, "arguments": args}, result)
}

func (pl plan) leaving(file, content string) plan {
	pl.file, pl.content = file, content
	return pl
}

const rewrite = "sed -i s/limit/bound/ src/part0_*/* && echo rewritten"

var turns = []turn{
	{"launch", func(project) plan { return plan{cold: true} }},
	{"resume", func(p project) plan {
		id, file := p.copyOfLong()
		p.Run("import", file).OK()
		return plan{cold: true, session: id}
	}},
	{"reply", func(p project) plan {
		return plan{reply: p.repeat(40, "## Part %d\n\nThe **cache** keeps each `entry`.\n\n- one\n- two\n\n```go\nfunc get() {}\n```\n\n")}
	}},
	{"reply-code", func(p project) plan { return plan{reply: "```go\n" + p.repeat(100, function) + "```\n\n"} }},
	{"reply-list", func(p project) plan {
		return plan{reply: p.repeat(50, "- Item %d is **bold** and has `code` in it\n") + "\n"}
	}},
	{"reply-table", func(p project) plan {
		return plan{reply: "| Name | Use |\n| --- | --- |\n" + p.repeat(30, "| `name%d` | What it is for |\n") + "\n"}
	}},
	{"read", func(p project) plan {
		return call("read", object{"filePath": "big.go", "offset": functions*p.size*4 - 1000}, p.last(functions, "Handle%d("))
	}},
	{"write", func(p project) plan {
		return call("write", object{"filePath": "new.go", "content": p.repeat(100, function)}, "new.go").leaving("new.go", p.repeat(100, function))
	}},
	{"edit", func(project) plan {
		return call("edit", object{"filePath": "big.go", "oldString": "Handle77(", "newString": "Serve("}, "big.go").leaving("big.go", "func Serve(")
	}},
	{"edit-all", func(p project) plan {
		return call("edit", object{"filePath": "big.go", "oldString": "limit", "newString": "bound", "replaceAll": true}, "big.go").leaving("big.go", p.last(functions, "bound + %d"))
	}},
	{"edit-miss", func(project) plan {
		return call("edit", object{"filePath": "big.go", "oldString": "func Handle77(limit int) int {\n\treturn limit - 77\n}", "newString": "x"}, "limit + 77")
	}},
	{"apply_patch", func(p project) plan {
		p.Config(`{"provider": {"fake": {"models": {"model": {"id": "gpt-5"}}}}}`)
		hunks := p.repeat(20, "@@\n-func Handle%[1]d(limit int) int {\n+func Serve%[1]d(limit int) int {\n")
		return call("apply_patch", object{"patchText": "*** Begin Patch\n*** Update File: big.go\n" + hunks + "*** End Patch"}, "big.go").leaving("big.go", p.last(20, "Serve%d("))
	}},
	{"grep", func(project) plan { return call("grep", object{"pattern": `def \w+_walrus`}, "needle.py") }},
	{"glob", func(project) plan { return call("glob", object{"pattern": "**/needle.*"}, "needle.py") }},
	{"semantic_search", func(project) plan {
		return call("semantic_search", object{"query": "order a walrus colony"}, "needle.py")
	}},
	{"outline", func(project) plan { return call("outline", object{"filePath": "big.go"}, "Handle77") }},
	{"bash-output", func(p project) plan {
		return call("bash", object{"command": p.last(100_000, "seq %d")}, p.last(100_000, "\n%d"))
	}},
	{"bash-changes", func(project) plan {
		return call("bash", object{"command": rewrite}, "rewritten").leaving("src/part0_0/file0.go", "bound")
	}},
	{"background_process", func(p project) plan {
		return callRare("background_process", object{"action": "monitor", "command": p.last(100_000, "seq %d")}, p.last(100_000, "\n%d"))
	}},
	{"find_tools", func(project) plan { return call("find_tools", object{"query": "background"}, "background_process") }},
	{"todowrite", func(p project) plan {
		todos := p.repeat(10, `{"content": "Step %d", "status": "pending"}, `)
		return plan{steps: []llmtest.Step{llmtest.Use("todowrite", `{"todos": [`+strings.TrimSuffix(todos, ", ")+`]}`)}, result: fmt.Sprint(10*p.size, " open")}
	}},
	{"skill", func(p project) plan { return call("skill", object{"name": "skill7"}, p.last(20, "Rule %d.")) }},
	{"task", func(p project) plan {
		pl := call("task", object{"description": "look", "prompt": "look", "subagent_type": "explore"}, "Surveyed")
		for n := range 3 * p.size {
			pl.steps = append(pl.steps, use("read", object{"filePath": "big.go", "offset": n + 1, "limit": 200}))
		}
		pl.steps = append(pl.steps, llmtest.Step{Expect: []string{"Handle"}, Say: "Surveyed"})
		return pl
	}},
	{"question", func(p project) plan {
		options := strings.TrimSuffix(p.repeat(3, `{"label": "Choice %d", "description": "What it would mean"}, `), ", ")
		step := llmtest.Use("question", `{"questions": [{"question": "Which?", "options": [`+options+`]}]}`)
		return plan{steps: []llmtest.Step{step}, put: question("Choice 0"), result: "answers: Choice 0"}
	}},
	{"plan_exit", func(p project) plan {
		p.Config(`{"default_agent": "plan"}`)
		step := use("plan_exit", object{})
		step.Say = p.repeat(20, "- Step %d changes `big.go`.\n")
		return plan{steps: []llmtest.Step{step}, put: question("Carry it out"), result: "Carry out the plan"}
	}},
	{"request_access", func(p project) plan {
		p.Write(p.outside("beside/notes.txt"), p.repeat(100, "Note %d\n"))
		steps := []llmtest.Step{
			use("request_access", object{"kind": "read", "target": p.outside("beside")}),
			use("bash", object{"command": "tail -1 ../beside/notes.txt"}),
		}
		return plan{steps: steps, put: approval, result: p.last(100, "Note %d")}
	}},
	{"read-folder", func(project) plan { return call("read", object{"filePath": "src"}, "part9_0") }},
	{"read-notebook", func(p project) plan {
		cells := p.repeat(50, `{"cell_type": "code", "source": ["total(%d)"], "outputs": [{"output_type": "stream", "text": ["%[1]d"]}]}, `)
		p.Write("study.ipynb", `{"nbformat": 4, "cells": [`+strings.TrimSuffix(cells, ", ")+`]}`)
		return call("read", object{"filePath": "study.ipynb"}, "total(7)")
	}},
	{"read-image", func(p project) plan {
		p.Write("shot.png", p.picture())
		return call("read", object{"filePath": "shot.png"}, "image/png")
	}},
	{"read-pdf", readPDFWithPoppler}, {"read-pdf-builtin", readPDFAlone}, {"read-docx", readWord}, {"read-xlsx", readWorkbook},
	{"webfetch", webfetch}, {"websearch", websearch}, {"browser", browser}, {"generate_image", generateImage},
	{"lsp", languageServer}, {"mcp-local", localMCP}, {"mcp-remote", remoteMCP}, {"mcp-resource", resourceOfMCP},
}

func (t turn) measure(p project, open opener) cost {
	pl, model := t.plan(p), p.Script("", llmtest.Options{Lean: true})
	var ask func(dialog, string)
	stop := func() {}
	defer func() { stop() }()
	if !pl.cold {
		ask, stop = open(p, "")
		if pl.rehearsed {
			model.Add(pl.steps...)
		}
		model.Add(use("bash", object{"command": "true"}), llmtest.Say("Ready"))
		ask(nothing, "Ready")
	}
	model.Add(append(pl.steps, llmtest.Step{Expect: []string{pl.result}, Say: pl.reply + "Finished"})...)
	spent := p.timed(func() {
		if pl.cold {
			ask, stop = open(p, pl.session)
		}
		ask(pl.put, "Finished")
	})
	if pl.file != "" && !strings.Contains(p.Read(pl.file), pl.content) {
		p.b.Fatalf("%s lacks %.80q", pl.file, pl.content)
	}
	return spent
}
