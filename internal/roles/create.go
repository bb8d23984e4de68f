package roles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Draft is a new agent.
type Draft struct {
	Name        string // made from the description if empty
	Description string
	Prompt      string
	Mode, Model string
	Tools       []string // the permissions that it keeps; all if nil
}

// Create writes the draft as a Markdown file in the configuration folder dir, and returns its path.
func (d Draft) Create(dir string) (string, error) {
	words := strings.FieldsFunc(strings.ToLower(cmp.Or(d.Name, d.Description)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := cmp.Or(d.Name, strings.Join(words[:min(len(words), 3)], "-"))
	switch {
	case strings.TrimSpace(d.Description) == "":
		return "", errors.New("say what the agent is for with --description")
	case len(words) == 0 || name[0] == '.' || strings.ContainsAny(name, `/\ `):
		return "", errors.New("give the agent a name of letters, digits and dashes")
	case !slices.Contains([]string{primary, subagent, "all"}, d.Mode):
		return "", fmt.Errorf("--mode is %q; use all, primary or subagent", d.Mode)
	}
	denials, err := d.denials()
	if err != nil {
		return "", err
	}
	head, err := yaml.Marshal(struct {
		Description, Mode string
		Model             string            `yaml:",omitempty"`
		Permission        map[string]string `yaml:",omitempty"`
	}{d.Description, d.Mode, d.Model, denials})
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("---\n%s---\n\n%s\n", head, cmp.Or(d.Prompt, fmt.Sprintf("You are the %s agent. Your job: %s", name, d.Description)))
	return filepath.Join(dir, "agents", name+".md"), writeNew(dir, filepath.Join("agents", name+".md"), text)
}

func (d Draft) denials() (map[string]string, error) {
	known := strings.Fields("read edit grep glob semantic_search bash task todowrite skill webfetch websearch browser generate_image lsp mcp")
	denials := map[string]string{}
	for _, permission := range known {
		if d.Tools != nil {
			denials[permission] = "deny"
		}
	}
	for _, kept := range d.Tools {
		if kept = strings.ToLower(strings.TrimSpace(kept)); kept == "write" {
			kept = "edit"
		}
		if delete(denials, kept); !slices.Contains(known, kept) {
			return nil, fmt.Errorf("there is no tool %q; the tools are %s", kept, strings.Join(known, ", "))
		}
	}
	return denials, nil
}

// writeNew follows no link out of dir's parent, which may be a project that anybody wrote.
func writeNew(dir, name, text string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	name = filepath.Join(filepath.Base(dir), name)
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; edit it, or choose another name", filepath.Join(root.Name(), name))
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
