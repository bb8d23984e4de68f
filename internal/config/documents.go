package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/config/jsonc"
)

// format translates a document, which is a source that is not written as settings.
type format func(s *source) (*jsonc.Node, error)

// addDocument adds file, of the checkout at root or else the user's, and reports whether it exists.
// It is read by readDocuments, once the user's rules are known.
func (l *loader) addDocument(file, root string, translate format) bool {
	if _, err := os.Lstat(file); absent(err) {
		return false
	}
	s := &source{name: file, scope: personal, root: root, translate: translate}
	if root != "" {
		s.scope = untrusted
	}
	l.sources = append(l.sources, s)
	return true
}

// findDocuments adds the agents and commands that have files of their own in the user's folders,
// or in the project's.
func (l *loader) findDocuments(project bool) {
	for _, folder := range l.Folders {
		if folder.Project != project {
			continue
		}
		each := func(optional bool, formatOf func(name string) format, names ...string) {
			for _, dir := range folder.Find(names...) {
				err := l.Walk(dir, nil, func(file string) {
					if extension := filepath.Ext(file); strings.EqualFold(extension, ".md") {
						name := filepath.ToSlash(file[len(dir)+1 : len(file)-len(extension)])
						if l.addDocument(file, folder.root, formatOf(name)) {
							l.sources[len(l.sources)-1].optional = optional
						}
					}
				})
				if err != nil {
					l.warnings.add(named(folder.Path), "%v", err)
				}
			}
		}
		each(true, workflowFormat, "workflows")
		each(true, commandFormat, "command", "commands")
		each(false, func(name string) format { return agentFormat("agent", name) }, "agent", "agents")
		each(false, func(name string) format { return agentFormat("mode", name) }, "mode", "modes")
		for _, dir := range folder.Find("plugin", "plugins") {
			for _, name := range List(dir).names {
				if extension := filepath.Ext(name); extension == ".js" || extension == ".ts" {
					l.warnings.add(named(filepath.Join(dir, name)), pluginsNotRun)
				}
			}
		}
	}
}

const pluginsNotRun = "this plugin is not run: kilogo runs no JavaScript; the hooks setting can do such work"

// maxDocuments bounds them all together: links make one large file count any number of times.
const maxDocuments = 32 << 20

func (l *loader) readDocuments() error {
	size := 0
	for _, s := range l.sources {
		if s.translate == nil {
			continue
		}
		var err error
		if s.data, err = l.ReadForModel(s.name); errors.Is(err, ErrHidden) {
			l.warnings.add(named(s.name), "this file is ignored: %v", err)
			continue
		} else if err != nil {
			err = fmt.Errorf("cannot read the configuration in %s: %w", s.name, err)
		} else if size += len(s.data); size > maxDocuments {
			return fmt.Errorf("with %s the files of agents, modes and commands pass the limit of %d MiB; move other documents out of their folders", s.name, maxDocuments>>20)
		} else {
			s.raw, err = s.translate(s)
		}
		if err == nil && s.optional {
			_, err = check(s.raw.Clone(), &l.warnings)
		}
		if err != nil && !s.optional {
			return err
		} else if err != nil {
			s.raw = nil
			l.warnings.add(named("a command is left out"), "%v", err)
		}
		if s.root == "" {
			l.Files = append(l.Files, s.name)
		}
	}
	return nil
}

// agentFormat reads an agent for the setting key. A broken one is an error, as a broken file of
// settings is: left out, it would give way to an agent without its limits.
func agentFormat(key, name string) format {
	return func(s *source) (*jsonc.Node, error) {
		agent, prompt, err := jsonc.ParseMarkdown(s.name, s.data)
		if err != nil {
			return nil, err
		}
		// An unknown key goes to the model as an option, and these would take their limits along.
		if err := refuseSlips(agent, "permission", "tools"); err != nil {
			return nil, err
		}
		if prompt.Text != "" {
			agent.Set("prompt", prompt)
		}
		return agent.Wrap(key, cmp.Or(agent.Take("name").Str(), name)), nil
	}
}

// refuseSlips returns an error if a key of n is nearly one of the given ones.
func refuseSlips(n *jsonc.Node, keys ...string) error {
	for written, value := range n.Members() {
		if near := nearest(written, keys); near != "" && near != written {
			return value.Pos.Errorf("%s is not a setting; did you mean %s?", path{written}, near)
		}
	}
	return nil
}

func commandFormat(name string) format {
	return func(s *source) (*jsonc.Node, error) {
		head, template, err := jsonc.ParseMarkdown(s.name, s.data)
		if err != nil {
			return nil, err
		}
		command := template.Wrap("template")
		for written, value := range head.Members() {
			// Other programs read these files too, and have keys of their own.
			switch key := strings.ToLower(written); key {
			case "mode":
				command.Set("agent", cmp.Or(head.Get("agent"), value))
			case "description", "argument-hint", "agent", "model", "variant", "subtask":
				command.Set(key, value)
			}
		}
		return command.Wrap("command", name), nil
	}
}

// workflowFormat reads one of Kilo 5's workflows. That is plain text, so what looks like broken
// front matter is a rule across the page.
func workflowFormat(name string) format {
	return func(s *source) (*jsonc.Node, error) {
		if _, _, err := jsonc.ParseMarkdown(s.name, s.data); err == nil {
			return commandFormat(name)(s)
		}
		text, err := jsonc.Text(s.data)
		return textNode(clip.UnixLines(string(text)), named(s.name)).Wrap("command", name, "template"), err
	}
}
