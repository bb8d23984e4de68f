package tui

import (
	"errors"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/i18n"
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
		{"new clear", i18n.T("Start a new session"), "session_new", "<leader>n", func(string) { a.switchTo(api.Target{}, "") }},
		{"sessions resume continue", i18n.T("Open or delete a session"), "session_list", "<leader>l", a.pickSession},
		{"models model", i18n.T("Choose the model"), "model_list", "<leader>m", a.pickModel},
		{"agents agent", i18n.T("Choose the agent"), "agent_list", "<leader>a", a.pickAgent},
		{"variants", i18n.T("Choose the reasoning effort"), "variant_list", "", a.pickVariant},
		{"undo", i18n.T("Take back the last turn, with its changes"), "messages_undo", "<leader>u", a.undo},
		{"redo", i18n.T("Bring back what was last undone"), "messages_redo", "<leader>r", a.redo},
		{"rewind timeline", i18n.T("See each turn's changes, and go back to one"), "session_timeline", "<leader>g", a.pickTurn},
		{"diff", i18n.T("Show what this session changed"), "diff_open", "<leader>d", a.showChanges},
		{"fork", i18n.T("Go on in a copy of this session"), "session_fork", "", func(string) { a.fork("", "") }},
		{"rename", i18n.T("Give this session a title"), "session_rename", "", a.rename},
		{"compact summarize smol condense", i18n.T("Summarize the conversation, to make room"), "session_compact", "<leader>c", a.compact},
		{"transcript", i18n.T("Read the conversation with all tool output"), "transcript_open", "ctrl+o", a.showTranscript},
		{"history", i18n.T("Search your earlier messages"), "history_search", "ctrl+r", a.searchHistory},
		{"editor", i18n.T("Write the message in $EDITOR"), "editor_open", "ctrl+g,<leader>e", a.editOutside},
		{"copy", i18n.T("Copy the last reply"), "messages_copy", "<leader>y", a.copyReply},
		{"dictate voice", i18n.T("Dictate into the prompt"), "voice_dictate", "<leader>v", a.dictate},
		{"speak", i18n.T("Read the last reply aloud"), "voice_speak", "", a.speak},
		{"auto-speak", i18n.T("Read every reply aloud, or stop doing so"), "voice_auto_speak", "", a.toggleSpeaking},
		{"export", i18n.T("Save the session as Markdown"), "session_export", "<leader>x", a.export},
		{"sandbox", i18n.T("See and widen the sandbox"), "sandbox_view", "", a.showSandbox},
		{"auto-approve", i18n.T("Approve what rules ask about, or stop doing so"), "auto_approve", "", a.toggleAuto},
		{"mcps mcp", i18n.T("See, connect and disconnect MCP servers"), "mcp_list", "", a.showMCP},
		{"skills", i18n.T("Use a skill"), "prompt_skills", "", a.pickSkill},
		{"connect login", i18n.T("Sign in to a provider"), "provider_connect", "", func(string) { a.pickProvider(false) }},
		{"status usage cost", i18n.T("Show the session, model, tokens and cost"), "status_view", "<leader>s", a.showStatus},
		{"cost-alert", i18n.T("Be told when the session has cost this many dollars"), "cost_alert", "", a.setCostAlert},
		{"profile", i18n.T("Show the Kilo account and its balance"), "account_view", "", a.showAccount},
		{"teams team", i18n.T("Choose the Kilo organization that pays"), "account_list", "", a.pickOrganization},
		{"thinking", i18n.T("Keep or hide the model's reasoning"), "display_thinking", "", a.toggleThinking},
		{"details", i18n.T("Show tool output whole, or shortened"), "tool_details", "", a.toggleDetails},
		{"themes theme", i18n.T("Use colors for a light or dark terminal"), "theme_list", "<leader>t", a.pickTheme},
		{"language", i18n.T("Choose the language of the interface and of replies"), "language_list", "", a.pickLanguage},
		{"reload", i18n.T("Read the configuration again"), "config_reload", "", a.reload},
		{"help", i18n.T("List the commands and keys"), "help_show", "", a.showHelp},
		{"exit quit q", i18n.T("Leave"), "exit_now", "", func(string) { a.quit() }},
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
		return i18n.T("nothing is uploaded; /export saves the session as a file that you can pass on")
	case "remote":
		return i18n.T("`kilogo serve` and `kilogo attach` reach a session from elsewhere")
	case "process":
		return i18n.T("ask the agent to list or stop its background processes, which all end when you leave")
	case "memory":
		return i18n.T("write what the agent should remember in AGENTS.md; /init starts one")
	case "indexing":
		return i18n.T("`kilogo index status` shows the code index")
	case "vim":
		return i18n.T("/editor opens the draft in $EDITOR")
	case "goal":
		return i18n.T("give the goal as a message; with /auto-approve the agent does not stop to ask")
	case "resume-claude", "resume-codex":
		return i18n.T("other agents' sessions are not read; attach a transcript with @")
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
	a.dialog = (&dialog.List{Title: i18n.T("Commands"), Search: true}).Fill(a.commandItems(), 0)
}

func (a *app) pickSkill(string) {
	var items []dialog.Item
	for _, each := range a.project.Commands {
		if each.Source == "skill" {
			items = append(items, a.projectCommand(each))
		}
	}
	a.dialog = (&dialog.List{Title: i18n.T("Skills"), Search: true, Empty: i18n.T("There are none. A skill is a file such as .kilo/skills/NAME/SKILL.md.")}).Fill(items, 0)
}

func (a *app) compact(focus string) {
	if a.log.Request.ID == "" {
		a.log.Fail(errors.New(i18n.T("there is no conversation to summarize yet")))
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
	a.toggle(&a.options.Auto, i18n.T("What permission rules ask about is now approved. Widening the sandbox still needs you."), i18n.T("You will be asked again."))
}

func (a *app) toggleThinking(string) {
	a.toggle(&a.log.Thinking, i18n.T("Reasoning is kept from now on."), i18n.T("Reasoning is shown only while it lasts."))
}

func (a *app) toggleDetails(string) {
	a.toggle(&a.log.Expanded, i18n.T("Tool output is shown whole from now on."), i18n.T("Tool output is shortened from now on."))
}

func (a *app) pickTheme(string) {
	choose := func(background style.Background) func() { return func() { a.setBackground(background) } }
	a.dialog = (&dialog.List{Title: i18n.T("Your terminal's background"), Hint: i18n.T(`for this run; "background" in tui.json keeps it`)}).Fill([]dialog.Item{
		{Label: i18n.T("Dark"), Pick: choose(style.Dark)}, {Label: i18n.T("Light"), Pick: choose(style.Light)},
		{Label: i18n.T("Either"), Detail: i18n.T("only the terminal's own colors"), Pick: choose(style.Unknown)},
	}, 0)
}

func (a *app) reload(string) {
	fetch(a, a.bench.Project, func(project api.Project) {
		a.project = project
		a.useLanguage()
		a.log.Note(i18n.T("The configuration was read again."))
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
		{keys.Submit, i18n.T("Send, or steer the agent while it works")}, {keys.Queue, i18n.T("While it works: send when it has finished")},
		{keys.Newline, i18n.T("New line")}, {keys.Interrupt, i18n.T("Interrupt")}, {keys.Previous, i18n.T("Earlier messages")},
		{keys.NextAgent, i18n.T("Next agent")}, {keys.NextVariant, i18n.T("Next reasoning effort")}, {keys.Paste, i18n.T("Paste an image")},
		{keys.ListCommands, i18n.T("Search the commands")}, {keys.Clear, i18n.T("Clear the draft")}, {keys.Exit, i18n.T("Twice: leave")},
	} {
		if name := a.env.Keys.Name(each.action); name != "" {
			bindings = append(bindings, [2]string{name, each.purpose})
		}
	}
	bindings = append(bindings, [2]string{"@path", i18n.T("Send a file, folder or image along")}, [2]string{"!command", i18n.T("Run it in the sandbox; the agent sees the output")})
	for _, item := range a.commandItems() {
		if own, found := a.command(item.Label[1:]); found && a.env.Keys.Name(own.action) != "" {
			item.Detail += " (" + a.env.Keys.Name(own.action) + ")"
		}
		commands = append(commands, [2]string{item.Label, item.Detail})
	}
	a.page(&dialog.Pager{Title: i18n.T("Help"), Content: func(width int) []style.Row {
		bold := a.env.Theme.Bold
		return slices.Concat([]style.Row{bold.Paint(i18n.T("Keys"))}, a.table(width, bindings), []style.Row{"", bold.Paint(i18n.T("Commands"))}, a.table(width, commands))
	}})
}
