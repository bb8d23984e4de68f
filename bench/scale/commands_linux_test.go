package scale

import (
	"os/exec"
	"path/filepath"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/llmtest"
)

// command is a line of arguments, in which $LONG is the long session and $IT what prepare returned.
type command struct {
	name, args string
	prints     string
	prepare    func(p project) string
	// use, if set, takes the place of running it to its end. What it returns, if anything, ends it untimed.
	use   func(p project, args []string) (stop func())
	check func(p project, it string)
}

var commands = []command{
	{name: "version", args: "--version", prints: "."},
	{name: "session-list", args: "session list", prints: "topic29"},
	{name: "session-search", args: "session list --search queues", prints: "topic29"},
	{name: "session-rename", args: "session rename $IT renamed", prepare: imported, check: func(p project, id string) { p.Run("export", id).OK(`"renamed"`) }},
	{name: "session-delete", args: "session delete $IT", prepare: imported, check: func(p project, id string) { p.Run("export", id).Fails() }},
	{name: "export", args: "export $LONG", prints: "entry 14"},
	{name: "export-md", args: "export $LONG --format md", prints: "Entry **14**"},
	{name: "export-html", args: "export $LONG --format html", prints: "written"},
	{name: "import", args: "import $IT", prints: "ses_", prepare: func(p project) string { _, file := p.copyOfLong(); return file }},
	{name: "stats", args: "stats --models", prints: "fake/model"},
	{name: "diff", args: "diff", prints: "+\treturn", prepare: rewritten},
	{name: "diff-long", args: "diff --session $LONG --turn 3", prints: "+entry 2"},
	{name: "undo", args: "undo", prepare: rewritten, check: holds("limit")},
	{name: "redo", args: "redo", prepare: func(p project) string { rewritten(p); return p.Run("undo").OK().Stdout }, check: holds("bound")},
	{name: "blame-file", args: "blame journal.md", prints: "fake/model"},
	{name: "blame-commit", args: "blame HEAD", prints: "fake/model"},
	{name: "models", args: "models", prints: "fake/model9", prepare: configured},
	{name: "config-check", args: "config check", prints: "kilogo.json", prepare: configured},
	{name: "config-export", args: "config export", prints: "model9", prepare: configured},
	{name: "config-set", args: "config set model fake/model9", prepare: configured, check: sets(`"fake/model9"`)},
	{name: "config-unset", args: "config unset provider.fake.models.model9", prepare: configured, check: func(p project, _ string) { p.Run("run", "-m", "fake/model9", "go").Fails("model9") }},
	{name: "config-import", args: "config import $IT", check: sets("model9"), prepare: func(p project) string {
		configured(p)
		p.Write("settings.json", p.Run("config", "export").OK().Stdout)
		p.Config("{}")
		return "settings.json"
	}},
	{name: "config-schema", args: "config schema", prints: "allowed_hosts"},
	{name: "debug-config", args: "debug config", prints: "model9", prepare: configured},
	{name: "debug-paths", args: "debug paths", prints: "kilogo"},
	{name: "completion", args: "completion bash", prints: "complete"},
	{name: "help", args: "--help", prints: "worktree"},
	{name: "auth-list", args: "auth list", prints: "fake"},
	{name: "demo", args: "demo", prints: "notes.txt is unchanged"},
	{name: "doctor", args: "doctor", prints: "fake/model"},
	{name: "index-build", args: "index build", prepare: func(p project) string { bulk(p, p.Dir); return "" }, check: func(p project, _ string) { p.Run("index", "search", "bound").OK("part0_") }},
	{name: "index-search", args: "index search order a walrus colony", prints: "needle.py", prepare: func(p project) string { return p.Run("index", "build").OK().Stdout }},
	{name: "index-status", args: "index status", prints: "files"},
	{name: "commit-message", args: "commit-message", prints: "Rename the limit", prepare: func(p project) string {
		bulk(p, p.Dir)
		p.Script("", llmtest.Options{Steps: []llmtest.Step{{Expect: []string{"bound"}, Say: "Rename the limit"}}})
		return p.Git("add", ".")
	}},
	{name: "worktree-create", args: "worktree create $IT", prepare: newName, check: func(p project, name string) {
		p.Read(filepath.Join(folder(p, name), "big.go"))
		remove(p, name)
	}},
	{name: "worktree-list", args: "worktree list", prints: "tree-", prepare: worktree, check: remove},
	{name: "worktree-diff", args: "worktree diff $IT", prints: "bound", prepare: worktree, check: remove},
	{name: "worktree-merge", args: "worktree merge $IT", prepare: worktree, check: func(p project, name string) {
		holds("bound")(p, name)
		p.Git("reset", "--hard", "filled")
		remove(p, name)
	}},
	{name: "worktree-remove", args: "worktree remove --force $IT", prepare: worktree, check: func(p project, name string) { p.Run("worktree", "diff", name).Fails() }},
	{name: "skill-list", args: "skill list", prints: "skill9"},
	{name: "agent-list", args: "agent list", prints: "agent9"},
	{name: "skill-add", args: "skill add --project --all $IT", prints: "skill9", prepare: func(p project) string { return p.Home + "/.config/kilo/skills" }},
	{name: "skill-remove", args: "skill remove --project $IT", prepare: func(p project) string {
		p.Run("skill", "add", "--project", "--all", p.Home+"/.config/kilo/skills").OK()
		return "skill7"
	}, check: func(p project, name string) { p.Run("skill", "remove", "--project", name).Fails() }},
	{name: "agent-create", args: "agent create $IT --description Rhymes", prepare: newName, check: func(p project, name string) { p.Run("agent", "list").OK(name) }},
	{name: "trust", args: "trust --yes", prints: "server9", prepare: func(p project) string {
		p.Write("kilo.json", `{"mcp": {`+p.repeat(extras, `"server%d": {"type": "local", "command": ["true"]},`)+`}}`)
		return ""
	}, check: func(p project, _ string) { p.Run("trust", "--revoke").OK() }},
	{name: "mcp-add", args: "mcp add wiki --url https://wiki.example.org/mcp", prepare: configured, check: sets("wiki.example.org")},
	{name: "mcp-allow", args: "mcp allow lab --host git.example.org", prepare: withLocalMCP, check: sets("git.example.org")},
	{name: "mcp-list", args: "mcp list", prints: "connected", prepare: withLocalMCP},
	{name: "mcp-debug", args: "mcp debug lab", prints: "look_up_19", prepare: withLocalMCP},
	{name: "migrate", args: "migrate $IT", prints: "carried       10", prepare: oldTasks},
	{name: "sandbox-check", args: "sandbox check"},
	{name: "sandbox-log", args: "sandbox log", prints: "tasks.json", prepare: held, check: discard},
	{name: "sandbox-held", args: "sandbox held", prints: "task9", prepare: held, check: discard},
	{name: "sandbox-approve", args: "sandbox approve $IT", prepare: held, check: func(p project, file string) { p.Read(file) }},
	{name: "sandbox-discard", args: "sandbox discard $IT", prepare: held, check: func(p project, file string) { p.Run("sandbox", "approve", file).Fails() }},
	{name: "sandbox-status", args: "sandbox status", prints: "project"},
	{name: "sandbox-exec", args: "sandbox exec -- head -1 big.go", prints: "package big"},
}

func (c command) measure(p project) cost {
	var it string
	if c.prepare != nil {
		it = c.prepare(p)
	}
	args := strings.Fields(c.args)
	for i := range args {
		args[i] = strings.NewReplacer("$LONG", p.long(), "$IT", it).Replace(args[i])
	}
	var stop func()
	spent := p.timed(func() {
		if c.use != nil {
			stop = c.use(p, args)
		} else {
			p.Run(args...).OK(c.prints)
		}
	})
	if stop != nil {
		stop()
	}
	if c.check != nil {
		c.check(p, it)
	}
	return spent
}

func imported(p project) string {
	id, file := p.copyOfLong()
	p.Run("import", file).OK()
	return id
}

func configured(p project) string {
	p.Config(`{"provider": {"fake": {"models": {` + p.repeat(extras, `"model%d": {"tool_call": true},`) + `}}}}`)
	return ""
}

func sets(text string) func(project, string) {
	return func(p project, _ string) { p.Run("debug", "config").OK(text) }
}

// held has the agent write a protected file, in a version that nobody has approved.
func held(p project) (file string) {
	script := "mkdir -p .vscode && echo '" + p.repeat(extras, "task%d\n") + newName(p) + "' >.vscode/tasks.json"
	p.Script("", llmtest.Options{Steps: []llmtest.Step{use("bash", object{"command": script}), llmtest.Say("Finished")}})
	p.Run("run", "go").OK("Finished")
	return ".vscode/tasks.json"
}

func discard(p project, file string) { p.Run("sandbox", "discard", file).OK() }

// oldTasks returns a storage folder of Kilo 5, with tasks that have not been carried over.
func oldTasks(p project) string {
	store := p.outside(newName(p))
	messages := "[" + strings.Repeat(`{"role": "user", "content": "Go on."}, {"role": "assistant", "content": "A step is done."}, `, 20) + `{"role": "user", "content": "Thanks."}]`
	for range extras * p.size {
		p.Write(filepath.Join(store, "tasks", api.NewID("task"), "api_conversation_history.json"), messages)
	}
	return store
}

// rewritten has the agent change a tenth of the files.
func rewritten(p project) string {
	p.Script("", llmtest.Options{Steps: []llmtest.Step{use("bash", object{"command": rewrite}), llmtest.Say("Finished")}})
	return p.Run("run", "go").OK("Finished").Stdout
}

// bulk has the user do so.
func bulk(p project, dir string) {
	shell := exec.Command("sh", "-c", rewrite)
	shell.Dir = dir
	p.Finish(shell).OK()
}

func holds(text string) func(project, string) {
	return func(p project, _ string) {
		if !strings.Contains(p.Read("src/part0_0/file0.go"), text) {
			p.b.Fatalf("the files lack %q", text)
		}
	}
}

func newName(project) string { return "tree-" + strings.ToLower(api.NewID("w")[2:14]) }

func worktree(p project) string {
	name := newName(p)
	p.Run("worktree", "create", name).OK()
	bulk(p, folder(p, name))
	return name
}

func folder(p project, name string) string {
	for line := range strings.Lines(p.Git("worktree", "list", "--porcelain")) {
		if path, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree "); ok && strings.Contains(path, name) {
			return path
		}
	}
	p.b.Fatalf("git knows no worktree %s", name)
	return ""
}

func remove(p project, name string) { p.Run("worktree", "remove", "--force", name).OK() }
