package manual

import (
	"fmt"
	"strings"

	"kilogo/internal/config"
)

const settingsIntroduction = `# Settings

Every key of a [configuration file](configuration.md). [kilogo.schema.json](kilogo.schema.json) says the same to an editor.
NAME stands for a name of your choice, and ` + "`[]`" + ` for an item of a list. Where no default is given, the setting is
off or empty, or its meaning says what holds. The column *Project* is what a project's files may do with it
[before you trust them](configuration.md#what-a-project-may-set); empty is nothing, and *never* also holds afterwards.

`

// Settings returns the settings reference in Markdown.
func Settings(keys []config.Key) (string, error) {
	mayDo := map[string]string{
		"trust": "", "never": "never", "free": "set", "new": "set on its own", "each": "", "tighten": "",
		"model": "choose from your provider", "true": "switch on", "lower": "lower", "steps": "lower", "network": "tighten",
		"union": "add", "intersect": "narrow", "denials": "deny", "inside": "name its own files", "rules": "tighten",
	}
	var rows, foreign [][]string
	inert := map[string]int{} // a shared meaning -> its row
	for _, key := range keys {
		name := "`" + key.Path + "`"
		if key.Foreign {
			if row, ok := inert[key.Doc]; ok {
				foreign[row][0] += ", " + name
			} else {
				inert[key.Doc], foreign = len(foreign), append(foreign, []string{name, prose(key.Doc)})
			}
			continue
		}
		project, known := mayDo[key.Project]
		if !known {
			return "", fmt.Errorf("%s has the project rule %q; give it words in packaging/manual/settings.go", key.Path, key.Project)
		}
		if key.Doc == "" {
			return "", fmt.Errorf("%s has no doc tag", key.Path)
		}
		if key.Values != nil {
			key.Type = "`" + strings.Join(key.Values, "`, `") + "`"
		}
		if key.Default != "" {
			key.Default = "`" + key.Default + "`"
		}
		if key.Like != "" {
			key.Doc += " Its keys are those of `" + key.Like + "`."
		}
		rows = append(rows, []string{name, key.Type, key.Default, project, prose(key.Doc)})
	}
	page := generated + settingsIntroduction + table([]string{"Key", "Type", "Default", "Project", "Meaning"}, rows) +
		"## Kilo's other keys\n\n" + table([]string{"Keys", "Meaning"}, foreign)
	return strings.TrimSuffix(page, "\n"), nil
}
