package tui

import (
	"errors"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/tui/composer"
	"kilogo/internal/tui/dialog"
	"kilogo/internal/tui/keys"
	"kilogo/internal/tui/style"
)

// command is a slash command that the interface itself performs.
type command struct {
	names   string // the first is shown
	purpose string
	action  keys.Action
	keys    string
	run     func(arguments string)
}

func (c command) name() string { return strings.Fields(c.names)[0] }

func (a *app) commands() []command {
	return []command{
		{"new clear", "Start a new session", "session_new", "<leader>n", func(string) { a.switchTo(api.Target{}, "") }},
		{"sessions resume continue", "Open or delete a session", "session_list", "<leader>l", a.pickSession},
		{"models model", "Choose the model", "model_list", "<leader>m", a.pickModel},
		{"agents agent", "Choose the agent", "agent_list", "<leader>a", a.pickAgent},
		{"variants", "Choose the reasoning effort", "variant_list", "", a.pickVariant},
		{"undo", "Take back the last turn, with its changes", "messages_undo", "<leader>u", a.undo},
		{"redo", "Bring back what was last undone", "messages_redo", "<leader>r", a.redo},
		{"rewind timeline", "See each turn's changes, and go back to one", "session_timeline", "<leader>g", a.pickTurn},
		{"diff", "Show what this session changed", "diff_open", "<leader>d", a.showChanges},
		{"fork", "Go on in a copy of this session", "session_fork", "", func(string) { a.fork("", "") }},
		{"rename", "Give this session a title", "session_rename", "", a.rename},
		{"compact summarize smol condense", "Summarize the conversation, to make room", "session_compact", "<leader>c", a.compact},
		{"transcript", "Read the conversation with all tool output", "transcript_open", "ctrl+o", a.showTranscript},
		{"history", "Search your earlier messages", "history_search", "ctrl+r", a.searchHistory},
		{"editor", "Write the message in $EDITOR", "editor_open", "ctrl+g,<leader>e", a.editOutside},
		{"copy", "Copy the last reply", "messages_copy", "<leader>y", a.copyReply},
		{"export", "Save the session as Markdown", "session_export", "<leader>x", a.export},
		{"sandbox", "See and widen the sandbox", "sandbox_view", "", a.showSandbox},
		{"auto-approve", "Approve what rules ask about, or stop doing so", "auto_approve", "", a.toggleAuto},
		{"mcps mcp", "See, connect and disconnect MCP servers", "mcp_list", "", a.showMCP},
		{"skills", "Use a skill", "prompt_skills", "", a.pickSkill},
		{"connect login", "Sign in to a provider", "provider_connect", "", func(string) { a.pickProvider(false) }},
		{"status usage cost", "Show the session, model, tokens and cost", "status_view", "<leader>s", a.showStatus},
		{"cost-alert", "Be told when the session has cost this many dollars", "cost_alert", "", a.setCostAlert},
		{"profile", "Show the Kilo account and its balance", "account_view", "", a.showAccount},
		{"teams team", "Choose the Kilo organization that pays", "account_list", "", a.pickOrganization},
		{"thinking", "Keep or hide the model's reasoning", "display_thinking", "", a.toggleThinking},
		{"details", "Show tool output whole, or shortened", "tool_details", "", a.toggleDetails},
		{"themes theme", "Use colors for a light or dark terminal", "theme_list", "<leader>t", a.pickTheme},
		{"reload", "Read the configuration again", "config_reload", "", a.reload},
		{"help", "List the commands and keys", "help_show", "", a.showHelp},
		{"exit quit q", "Leave", "exit_now", "", func(string) { a.quit() }},
	}
}

func (a *app) command(name string) (command, bool) {
	for _, each := range a.commands() {
		if slices.Contains(strings.Fields(each.names), name) {
			// A project's command cannot replace one of ours, but does outrank a second name.
			return each, name == each.name() || !a.projectHas(name)
		}
	}
	return command{}, false
}

// insteadOf returns what takes the place of a command of Kilo's that does not exist here.
func insteadOf(name string) string {
	switch name {
	case "share", "unshare":
		return "nothing is uploaded; /export saves the session as a file that you can pass on"
	case "remote":
		return "`kilogo serve` and `kilogo attach` reach a session from elsewhere"
	case "process":
		return "ask the agent to list or stop its background processes, which all end when you leave"
	case "memory":
		return "write what the agent should remember in AGENTS.md; /init starts one"
	case "indexing":
		return "the agent searches the files as they are, and needs no index"
	case "vim":
		return "/editor opens the draft in $EDITOR"
	case "goal":
		return "give the goal as a message; with /auto-approve the agent does not stop to ask"
	case "resume-claude", "resume-codex":
		return "other agents' sessions are not read; attach a transcript with @"
	}
	return ""
}

func (a *app) reserved(name string) bool {
	_, own := a.command(name)
	return own || insteadOf(name) != ""
}

func (a *app) projectHas(name string) bool {
	return slices.ContainsFunc(a.project.Commands, func(each api.Command) bool { return each.Name == name })
}

func (a *app) knows(name string) bool {
	if _, own := a.command(name); own || a.projectHas(name) {
		return true
	}
	if project, err := a.bench.Project(); err == nil { // it may have been written since
		a.project = project
	}
	return a.projectHas(name)
}

func (a *app) commandItems() (items []dialog.Item) {
	for _, each := range a.commands() {
		items = append(items, dialog.Item{Label: "/" + each.name(), Detail: each.purpose, Pick: func() { each.run("") }})
	}
	for _, each := range a.project.Commands {
		if _, own := a.command(each.Name); !own {
			items = append(items, a.projectCommand(each))
		}
	}
	return items
}

func (a *app) projectCommand(command api.Command) dialog.Item {
	purpose, _, _ := strings.Cut(command.Description, "\n")
	return dialog.Item{Label: "/" + command.Name, Detail: strings.TrimSpace(command.Hint + " " + purpose), Pick: func() {
		a.prompt.Field.Set("/" + command.Name + " " + a.prompt.Field.Text())
	}}
}

func (a *app) pickCommand() {
	a.dialog = (&dialog.List{Title: "Commands", Search: true}).Fill(a.commandItems(), 0)
}

func (a *app) pickSkill(string) {
	var items []dialog.Item
	for _, each := range a.project.Commands {
		if each.Source == "skill" {
			items = append(items, a.projectCommand(each))
		}
	}
	a.dialog = (&dialog.List{Title: "Skills", Search: true, Empty: "There are none. A skill is a file such as .kilo/skills/NAME/SKILL.md."}).Fill(items, 0)
}

func (a *app) compact(focus string) {
	if a.log.Request.ID == "" {
		a.log.Fail(errors.New("there is no conversation to summarize yet"))
		return
	}
	typed := strings.TrimSpace("/compact " + focus)
	a.turn.queue = append(a.turn.queue, request{composer.Message{Typed: typed, Text: typed}, api.Prompt{Command: "compact", Text: focus}})
}

func (a *app) toggle(setting *bool, on, off string) {
	*setting = !*setting
	a.log.Note(map[bool]string{true: on, false: off}[*setting])
}

func (a *app) toggleAuto(string) {
	a.toggle(&a.options.Auto, "What permission rules ask about is now approved. Widening the sandbox still needs you.", "You will be asked again.")
}

func (a *app) toggleThinking(string) {
	a.toggle(&a.log.Thinking, "Reasoning is kept from now on.", "Reasoning is shown only while it lasts.")
}

func (a *app) toggleDetails(string) {
	a.toggle(&a.log.Expanded, "Tool output is shown whole from now on.", "Tool output is shortened from now on.")
}

func (a *app) pickTheme(string) {
	choose := func(background style.Background) func() { return func() { a.setBackground(background) } }
	a.dialog = (&dialog.List{Title: "Your terminal's background", Hint: `for this run; "background" in tui.json keeps it`}).Fill([]dialog.Item{
		{Label: "Dark", Pick: choose(style.Dark)}, {Label: "Light", Pick: choose(style.Light)},
		{Label: "Either", Detail: "only the terminal's own colors", Pick: choose(style.Unknown)},
	}, 0)
}

func (a *app) reload(string) {
	fetch(a, a.bench.Project, func(project api.Project) {
		a.project = project
		a.log.Note("The configuration was read again.")
		a.askTrust(a.watchMCP)
	})
}

func (a *app) ledKeys() string {
	var entries []string
	for _, each := range a.commands() {
		for _, key := range a.env.Keys[each.action] {
			if letter, led := strings.CutPrefix(key, keys.Led); led {
				entries = append(entries, letter+"\u00a0"+each.name())
			}
		}
	}
	return strings.Join(entries, " · ")
}

func (a *app) showHelp(string) {
	var bindings, commands [][2]string
	for _, each := range []struct {
		action  keys.Action
		purpose string
	}{
		{keys.Submit, "Send, or steer the agent while it works"}, {keys.Queue, "While it works: send when it has finished"},
		{keys.Newline, "New line"}, {keys.Interrupt, "Interrupt"}, {keys.Previous, "Earlier messages"},
		{keys.NextAgent, "Next agent"}, {keys.NextVariant, "Next reasoning effort"}, {keys.Paste, "Paste an image"},
		{keys.ListCommands, "Search the commands"}, {keys.Clear, "Clear the draft"}, {keys.Exit, "Twice: leave"},
	} {
		if name := a.env.Keys.Name(each.action); name != "" {
			bindings = append(bindings, [2]string{name, each.purpose})
		}
	}
	bindings = append(bindings, [2]string{"@path", "Send a file, folder or image along"}, [2]string{"!command", "Run it in the sandbox; the agent sees the output"})
	for _, item := range a.commandItems() {
		if own, found := a.command(item.Label[1:]); found && a.env.Keys.Name(own.action) != "" {
			item.Detail += " (" + a.env.Keys.Name(own.action) + ")"
		}
		commands = append(commands, [2]string{item.Label, item.Detail})
	}
	a.page(&dialog.Pager{Title: "Help", Content: func(width int) []style.Row {
		bold := a.env.Theme.Bold
		return slices.Concat([]style.Row{bold.Paint("Keys")}, a.table(width, bindings), []style.Row{"", bold.Paint("Commands")}, a.table(width, commands))
	}})
}
