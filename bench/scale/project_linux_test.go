package scale

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/api"
	"kilogo/internal/llmtest"
)

// The usual size. The large project has ten times as much of each.
const (
	files     = 1000 // of about 2 KB, 100 to a folder under src; those in src/part0* are changed in bulk
	commits   = 200
	functions = 500 // of four lines each, in big.go
	sessions  = 30
	longTurns = 15 // in the session "long", each with an edit and a read
	extras    = 10 // skills, agents and models
)

// project is a repository with a history, and a user who has worked in it.
type project struct {
	*rig.Rig
	b    *testing.B
	size int
}

type object = map[string]any

// repeat formats each number below usual, times the project's size.
func (p project) repeat(usual int, format string) string {
	var out strings.Builder
	for i := range usual * p.size {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

// last formats the last number that repeat does.
func (p project) last(usual int, format string) string { return fmt.Sprintf(format, usual*p.size-1) }

const function = "func Handle%[1]d(limit int) int {\n\treturn limit + %[1]d\n}\n\n"

func (p project) bigFile() string { return "package big\n\n" + p.repeat(functions, function) }

func source(n int) (name, content string) {
	kind := []struct{ ending, head, function string }{
		{"go", "package part\n\n", "func %s%d(%s int) int {\n\t// Adds the %s.\n\treturn %[3]s + limit\n}\n\n"},
		{"py", "import os\n\n", "def %s_%d(%s):\n    # Adds the %s.\n    return %[3]s + limit\n\n"},
		{"ts", "import os from 'os'\n\n", "export function %s%d(%s: number) {\n  // Adds the %s.\n  return %[3]s + limit\n}\n\n"},
		{"md", "# Notes\n\n", "## %s %d\n\nThe %s has a limit, which is set by the %s.\n\n"},
	}[n%4]
	words, random := strings.Fields("order invoice queue retry token ledger parcel route tariff quota cursor shard"), rand.New(rand.NewPCG(uint64(n), 0))
	word := func() string { return words[random.IntN(len(words))] }
	content = kind.head
	for range 25 {
		content += fmt.Sprintf(kind.function, word(), random.IntN(1e5), word(), word())
	}
	return fmt.Sprintf("src/part%d_%d/file%d.%s", n/100%10, n/files, n, kind.ending), content
}

func (p project) fill() {
	var history strings.Builder
	put := func(name, content string) {
		fmt.Fprintf(&history, "M 644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	for n := range commits * p.size {
		fmt.Fprintf(&history, "commit refs/heads/main\ncommitter Test <test@example.org> %d +0000\ndata <<END\nAdd part %d\nEND\n", 1e9+n, n)
		for i := range files / commits {
			put(source(n*files/commits + i))
		}
	}
	put("big.go", p.bigFile())
	put("journal.md", "end\n")
	put("zz/needle.py", "def migrate_walrus_colony():\n    pass\n")
	p.Git("init")
	git := exec.Command("git", "fast-import")
	git.Dir, git.Env, git.Stdin = p.Dir, p.Env, strings.NewReader(history.String())
	p.Finish(git).OK()
	p.Git("reset", "--hard")
	for n := range extras * p.size {
		p.Write(fmt.Sprintf("%s/.config/kilo/skills/skill%d/SKILL.md", p.Home, n), fmt.Sprintf("---\nname: skill%d\ndescription: Knows topic %[1]d\n---\n%s", n, p.repeat(20, "Rule %d.\n")))
		p.Write(fmt.Sprintf("%s/.config/kilo/agents/agent%d.md", p.Home, n), "---\ndescription: Reviews\nmode: primary\n---\nReview.\n")
	}

	model, server := p.Script("", llmtest.Options{Lean: true}), p.Serve()
	defer server.Stop()
	for n := range sessions * p.size {
		model.Add(llmtest.Say(strings.Repeat("An answer about queues. ", 80)))
		prompt(server, create(server, fmt.Sprint("topic", n)), "queues")
	}
	long := create(server, "long")
	for n := range longTurns * p.size {
		edit := use("edit", object{"filePath": "journal.md", "oldString": "end\n", "newString": fmt.Sprintf("entry %d\nend\n", n)})
		edit.Calls = append(edit.Calls, use("read", object{"filePath": "big.go", "offset": n + 1, "limit": 200}).Calls...)
		model.Add(edit, llmtest.Say(fmt.Sprintf("Entry **%d** is `written`.", n)))
		prompt(server, long, "written")
	}
	p.Git("commit", "-am", "Keep a journal")
	p.Git("tag", "filled")
	p.Write(p.outside("long.id"), long)
	p.Write(p.outside("long.json"), p.Run("export", long).OK().Stdout)
	p.Run("index", "build").OK()
}

func (p project) outside(name string) string { return filepath.Join(p.Base, name) }

func (p project) long() string { return p.Read(p.outside("long.id")) }

// copyOfLong writes an export of the long session under new ids.
func (p project) copyOfLong() (id, file string) {
	id, file = api.NewID("ses"), p.outside("copy.json")
	mark := id[len(id)-6:]
	p.Write(file, strings.NewReplacer(p.long(), id, `"msg_`, `"msg_`+mark, `"prt_`, `"prt_`+mark).Replace(p.Read(p.outside("long.json"))))
	return id, file
}

// reset takes back what the row before did to the files and settings.
func (p project) reset() {
	p.Git("reset", "--hard")
	p.Git("clean", "-fd")
	p.Config("{}")
}
