// Package commands knows the prompts that the user calls as "/name", and expands them.
package commands

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"kilogo/internal/config"
	"kilogo/internal/skills"
)

// Compact is the command that shortens the conversation. It is no prompt, and cannot be replaced.
const Compact = "compact"

// Info is a command.
type Info struct {
	config.Command
	Name  string
	Skill *skills.Skill // whose instructions are its template

	compose func(arguments string) string // in place of a template
}

var (
	//go:embed templates/init.md
	initPrompt string
	//go:embed templates/review.md
	reviewPrompt string
)

// List returns the commands by name, less Compact. The user's and the project's replace built-in
// ones, and both replace skills.
func List(cfg *config.Config, available []skills.Skill) []Info {
	all := map[string]Info{}
	for _, skill := range available {
		all[skill.Name] = Info{Name: skill.Name, Skill: &skill, Command: config.Command{Description: skill.Description}}
	}
	all["init"] = Info{Name: "init", Command: config.Command{Description: "Write AGENTS.md for this project", Template: initPrompt}}
	all["review"] = Info{Name: "review", compose: review, Command: config.Command{
		Description: "Review changes", ArgumentHint: "[uncommitted|staged|unpushed|branch|commit|pr]",
	}}
	for name, command := range cfg.Command {
		info := Info{Name: name, Command: command}
		if replaced := all[name]; command.Template == "" { // it only chooses an agent or a model
			info.Template, info.Skill, info.compose = replaced.Template, replaced.Skill, replaced.compose
		}
		all[name] = info
	}
	delete(all, Compact)
	return slices.SortedFunc(maps.Values(all), func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
}

func review(arguments string) string {
	scopes := map[string]string{
		"uncommitted": "the changes that are not committed (git diff HEAD, and the new files in git status)",
		"staged":      "the staged changes (git diff --cached)",
		"unpushed":    "the commits that are not pushed (git log -p @{upstream}..HEAD; with no upstream, git log -p HEAD --not --remotes)",
		"branch":      "this branch against its base (git diff BASE...HEAD), which is the default branch unless the user names one",
		"commit":      "one commit (git show), which is HEAD unless the user names one",
		"pr":          "a pull request (gh pr view, gh pr diff), which is this branch's unless the user names one",
	}
	word, rest := firstWord(arguments)
	scope, known := scopes[strings.ToLower(word)]
	if !known {
		scope, rest = scopes["uncommitted"], arguments
		if rest != "" {
			scope = "what the user names or, if they name no changes, " + scope
		}
	}
	text := fmt.Sprintf("Review %s.\n\n%s", scope, reviewPrompt)
	if rest != "" {
		text += "\nThe user adds: " + rest
	}
	return strings.TrimSpace(text)
}

func firstWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// Call is a command with its arguments.
type Call struct {
	Info
	Arguments string
	workflow  bool // called as in Kilo 5, where its text has no placeholders
}

// Parse returns the call of the command called name or, if name is empty, the one that text starts
// with. It returns nil for other text, which may well start with a path.
func Parse(name, text string, list func() []Info) (*Call, error) {
	required := name != ""
	if !required {
		if !strings.HasPrefix(text, "/") {
			return nil, nil
		}
		name, text = firstWord(text)
	}
	name, text = strings.TrimPrefix(name, "/"), strings.TrimSpace(text)
	all := list()
	exact := slices.ContainsFunc(all, func(each Info) bool { return each.Name == name })
	var names []string
	for _, each := range all {
		workflow := strings.EqualFold(name, each.Name+".md")
		alike := workflow || strings.EqualFold(name, each.Name)
		if names = append(names, each.Name); name != each.Name && (exact || !alike) {
			continue
		}
		if each.Template == "" && each.Skill == nil && each.compose == nil {
			return nil, fmt.Errorf("the command %s is empty; give it a template", name)
		}
		return &Call{Info: each, Arguments: text, workflow: workflow}, nil
	}
	if name == Compact || name == "smol" || name == "condense" {
		return &Call{Info: Info{Name: Compact}, Arguments: text}, nil
	}
	if required {
		return nil, fmt.Errorf("there is no command %q; the commands are %s", name, strings.Join(append(names, Compact), ", "))
	}
	return nil, nil
}
