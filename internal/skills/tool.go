package skills

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"unicode"

	"kilogo/internal/config"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

const (
	listBudget     = 6500 // bytes of a request
	maxDescription = 1024
	minDescription = 24 // less says nothing
	maxMatches     = 10
	maxListedFiles = 30
)

// Use is the access of loading a skill.
func Use(name string) policy.Access { return policy.Access{Permission: "skill", Subject: name} }

// Listing returns the names and descriptions of skills within a fixed budget. Descriptions are
// shortened first, then left out, then names are.
func Listing(skills []Skill) string {
	list := func(count, length int) string {
		var text strings.Builder
		for _, skill := range skills[:count] {
			text.WriteString("\n- " + skill.Name)
			if length > 0 {
				fmt.Fprintf(&text, ": %.*s", length, skill.Description)
			}
		}
		return text.String()
	}
	tooLong := func(text string) bool {
		sent, _ := json.Marshal(text) // a string always encodes
		return len(sent) > listBudget
	}
	if whole := list(len(skills), maxDescription); !tooLong(whole) {
		return whole
	}
	if length := sort.Search(maxDescription, func(n int) bool { return tooLong(list(len(skills), n+1)) }); length >= minDescription {
		return list(len(skills), length) + "\nDescriptions are cut short; search to see them whole."
	}
	count := sort.Search(len(skills), func(n int) bool { return tooLong(list(n+1, 0)) })
	return fmt.Sprintf("%s\nThese are %d names of %d; search to see descriptions.", list(count, 0), count, len(skills))
}

// Shelf is the skills of one agent.
type Shelf struct {
	Config *config.Config
	Skills []Skill
	// Show makes a folder readable in the sandbox.
	Show func(dir string) error
}

type toolArgs struct {
	Name  string `json:"name,omitempty"`
	Query string `json:"query,omitempty" desc:"Keywords, to search instead"`
}

// Tool returns the tool that loads and searches the shelf, and that describes the listed skills.
func (s Shelf) Tool(listed []Skill) tool.Tool {
	doc := "Load a skill's instructions. Do so before a task that fits its description. Skills:" + Listing(listed)
	return tool.Forward("skill", doc, func(args toolArgs) (tool.Invocation, error) {
		i := slices.IndexFunc(s.Skills, func(skill Skill) bool { return strings.EqualFold(skill.Name, strings.TrimSpace(args.Name)) })
		switch {
		case i >= 0:
			load := func(context.Context) (tool.Result, error) {
				text, err := s.Load(s.Skills[i])
				return tool.Result{Text: text, Title: s.Skills[i].Name}, err
			}
			return tool.Invocation{Needs: []policy.Access{Use(s.Skills[i].Name)}, Run: load}, nil
		case args.Query == "":
			return tool.Invocation{}, fmt.Errorf("you have no skill %q. %s", args.Name, s.search(args.Name))
		}
		return tool.Invocation{Run: func(context.Context) (tool.Result, error) {
			return tool.Result{Text: s.search(args.Query), Title: args.Query}, nil
		}}, nil
	})
}

func (s Shelf) search(query string) string {
	const inName, inDescription = 3, 1
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	scores := map[string]int{}
	for _, skill := range s.Skills {
		name, description := strings.ToLower(skill.Name), strings.ToLower(skill.Description)
		for _, word := range words {
			scores[skill.Name] += inName*min(strings.Count(name, word), 1) + inDescription*min(strings.Count(description, word), 1)
		}
	}
	matches := slices.DeleteFunc(slices.Clone(s.Skills), func(skill Skill) bool { return scores[skill.Name] == 0 })
	if len(matches) == 0 {
		return "No skill matches."
	}
	slices.SortStableFunc(matches, func(a, b Skill) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	return "Load one of these by its name:" + Listing(matches[:min(len(matches), maxMatches)])
}

// Load returns a skill's instructions, and makes the files beside them readable.
func (s Shelf) Load(skill Skill) (string, error) {
	data, err := s.Config.ReadForModel(skill.File)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", skill.File, err)
	}
	_, body, err := parse(skill.File, data)
	if err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(skill.File))
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("<skill name=%q>\n%s\n</skill>", skill.Name, body)
	// A link of the project's must not choose what becomes readable.
	if s.Config.ProjectControls(skill.File) && dir != filepath.Dir(skill.File) && !s.Config.InProject(dir) {
		return text, nil
	}
	return text + s.material(dir), nil
}

// material opens a skill's folder to the model, and says what is there.
func (s Shelf) material(dir string) string {
	dirs := s.Config.Dirs
	private := []string{dirs.Home, dirs.Config, dirs.Data, dirs.Cache, dirs.KiloConfig, dirs.KiloData}
	for _, name := range []string{".kilo", ".kilocode", ".claude"} {
		private = append(private, filepath.Join(dirs.Home, name))
	}
	for _, secrets := range private {
		resolved, _ := filepath.EvalSymlinks(secrets) // one that is missing holds nothing
		if rel, err := filepath.Rel(dir, resolved); err == nil && filepath.IsLocal(rel) {
			return "\nIts folder stays hidden, because it holds the user's settings too."
		}
	}
	var names []string
	_ = s.Config.Walk(dir, func(string) bool { return len(names) <= maxListedFiles }, func(file string) { // the list is only a sample
		if name := filepath.ToSlash(file[len(dir)+1:]); !strings.EqualFold(name, fileName) {
			names = append(names, name)
		}
	})
	if len(names) == 0 {
		return ""
	}
	if !s.Config.InProject(dir) {
		if err := s.Show(dir); err != nil {
			return "\nIts folder cannot be made readable: " + err.Error()
		}
	}
	if len(names) > maxListedFiles {
		names = append(names[:maxListedFiles], "...")
	}
	return fmt.Sprintf("\nIts paths start from %s, which has: %s", dir, strings.Join(names, ", "))
}
