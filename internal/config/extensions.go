package config

import (
	"regexp"
	"sync"

	"kilogo/internal/config/jsonc"
)

// ShellLine matches a line to run in a command's template. Its group is the line.
var ShellLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\\B!`([^`\n]+)`") })

// Skills names further places to find skills.
type Skills struct {
	Paths []Instruction `json:"paths" project:"inside" doc:"Folders to search for SKILL.md files."`
	URLs  []string      `json:"urls" doc:"Addresses that have an index.json of skills."`
}

// HookEvent says when a hook runs.
type HookEvent string

// The events.
const (
	BeforeTool HookEvent = "before_tool"
	AfterTool  HookEvent = "after_tool"
	OnPrompt   HookEvent = "prompt"
	OnStop     HookEvent = "stop"
)

// Hook is a command that gets an event as JSON, and can refuse it or add context.
type Hook struct {
	On       HookEvent `json:"on" enum:"before_tool,after_tool,prompt,stop" doc:"When it runs."`
	Command  string    `json:"command" doc:"A shell line. It runs in the sandbox, in the workspace's root."`
	Tools    []string  `json:"tools" doc:"The tools that it is for, with * and ? as wildcards. Default: all."`
	Timeout  int       `json:"timeout" zero:"refused" doc:"Milliseconds that it may take. Default: 60000."`
	Disabled bool      `json:"disabled" doc:"Whether it is switched off."`
}

// Formatter defines a formatter or changes a built-in one. Zero values are not set.
type Formatter struct {
	Command     []string          `json:"command" doc:"The program and its arguments. $FILE stands for the file."`
	Extensions  []string          `json:"extensions" doc:"Endings of the files that it is for, such as .go."`
	Environment map[string]string `json:"environment" doc:"Variables to add."`
	Disabled    bool              `json:"disabled" doc:"Whether it is switched off."`
}

// finishExtensions does for hooks, skills, commands and plugins what their shapes cannot.
func (l *loader) finishExtensions() error {
	for name, written := range l.tree.Get("hooks").Members() {
		if hook := l.Hooks[name]; written.Given() && !hook.Disabled && (hook.On == "" || hook.Command == "") {
			return written.Pos.Errorf("%s needs both on and command", path{"hooks", name})
		}
	}
	for i, entry := range l.tree.Get("skills", "paths").List() {
		l.Skills.Paths[i] = Instruction{Path: l.Dirs.expand(entry.Text), Confined: l.projectSource(entry) != nil}
	}
	for name, command := range l.Command {
		unapproved := func(key string) bool {
			value := l.tree.Get("command", name, key)
			return value.Given() && l.projectSource(value) != nil && !l.project.trusted
		}
		command.AgentUntrusted, command.TemplateUntrusted = unapproved("agent"), unapproved("template")
		l.Command[name] = command
	}
	for _, plugin := range l.tree.Get("plugin").List() {
		l.warnings.add(plugin.Pos, pluginsNotRun)
	}
	return nil
}

// projectSource returns the project's file in which a value was written, or nil.
func (c *Config) projectSource(n *jsonc.Node) *source {
	for _, s := range c.project.sources {
		if n.Pos.Source != nil && s.name == n.Pos.Source.Name {
			return s
		}
	}
	return nil
}
