// Package skills finds, loads and installs skills: folders of instructions that the model reads only
// when a task calls for them.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/config/jsonc"
)

const (
	fileName      = "SKILL.md"
	maxNameBytes  = 64
	maxSkillBytes = 256 << 10
)

// Skill is what is known of a skill before it is loaded.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	File        string `json:"location"`
	Agent       string `json:"agent,omitempty"` // the only one that may use it
}

// parse returns the skill in file, and its instructions.
func parse(file string, data []byte) (Skill, string, error) {
	if len(data) > maxSkillBytes {
		return Skill{}, "", fmt.Errorf("%s is larger than %d KiB; move the details to files beside it", file, maxSkillBytes>>10)
	}
	head, body, err := jsonc.ParseMarkdown(file, data)
	if err != nil {
		return Skill{}, "", err
	}
	fields := map[string]string{}
	for key, value := range head.Members() {
		fields[strings.ToLower(key)] = strings.Join(strings.Fields(value.Text), " ")
	}
	skill := Skill{Name: cmp.Or(fields["name"], filepath.Base(filepath.Dir(file))), Description: fields["description"], File: file}
	switch {
	case skill.Description == "":
		err = fmt.Errorf("%s needs a description in its front matter", file)
	case len(skill.Name) > maxNameBytes:
		err = fmt.Errorf("%s needs a name of at most %d bytes", file, maxNameBytes)
	}
	return skill, body.Text, err
}

type finder struct {
	cfg      *config.Config
	found    map[[2]string]Skill // by name and agent
	warnings []string
}

// Find returns the skills by name, and warnings for the user. Of two with one name, the project's
// wins over the user's, and Kilo's folders win over those of other programs.
func Find(cfg *config.Config) ([]Skill, []string) {
	f := finder{cfg: cfg, found: map[[2]string]Skill{}}
	for _, address := range cfg.Skills.URLs {
		f.search(remoteFolder(cfg, address), "")
	}
	f.searchShared(cfg.Dirs.Home)
	f.searchOwn(false)
	if cfg.ReadsProject() {
		for _, dir := range cfg.Ancestry() {
			f.searchShared(dir)
		}
	}
	f.searchOwn(true)
	for _, entry := range cfg.Skills.Paths {
		f.searchNamed(entry)
	}
	return slices.SortedFunc(maps.Values(f.found), func(a, b Skill) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Agent, a.Agent))
	}), f.warnings
}

// For returns those of the skills from Find that an agent may use.
func For(all []Skill, agent string) []Skill {
	usable := slices.DeleteFunc(slices.Clone(all), func(skill Skill) bool { return skill.Agent != "" && skill.Agent != agent })
	return slices.CompactFunc(usable, func(a, b Skill) bool { return a.Name == b.Name })
}

func (f *finder) searchShared(dir string) {
	if f.cfg.Disabled("EXTERNAL_SKILLS") {
		return
	}
	if !f.cfg.Disabled("CLAUDE_CODE", "CLAUDE_CODE_SKILLS") {
		f.search(filepath.Join(dir, ".claude", "skills"), "")
	}
	f.search(filepath.Join(dir, ".agents", "skills"), "")
}

func (f *finder) searchOwn(project bool) {
	for _, folder := range f.cfg.Folders {
		for _, name := range folder.Names() {
			kind, slug, _ := strings.Cut(name, "-")
			if folder.Project == project && (strings.EqualFold(kind, "skills") || strings.EqualFold(name, "skill")) {
				f.search(filepath.Join(folder.Path, name), config.CurrentAgentName(slug))
			}
		}
	}
}

func (f *finder) searchNamed(entry config.Instruction) {
	dirs := []string{entry.Path}
	if !filepath.IsAbs(entry.Path) {
		dirs = f.cfg.Ancestry()
		for i := range dirs {
			dirs[i] = filepath.Join(dirs[i], entry.Path)
		}
	}
	// A loaded skill's folder becomes readable, and not even trust lets a project widen the sandbox.
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !config.IsFolder(dir) || entry.Confined && !f.cfg.InProject(dir) })
	if len(dirs) == 0 {
		f.warnings = append(f.warnings, fmt.Sprintf("skills.paths: %s is not a folder, or a project names it and it lies outside", entry.Path))
	}
	for _, dir := range dirs {
		f.search(dir, "")
	}
}

func (f *finder) search(top, agent string) {
	if !config.IsFolder(top) {
		return
	}
	add := func(file string) {
		data, err := f.cfg.ReadForModel(file)
		var skill Skill
		if errors.Is(err, config.ErrHidden) {
			err = fmt.Errorf("%s: %w", file, err)
		} else if err == nil {
			skill, _, err = parse(file, data)
		}
		if err != nil {
			f.warnings = append(f.warnings, "a skill is left out: "+err.Error())
			return
		}
		skill.Agent = agent
		f.found[[2]string{skill.Name, agent}] = skill
	}
	// What lies beside a skill is its own material, and is not searched.
	enter := func(dir string) bool {
		file := filepath.Join(dir, fileName)
		if _, err := os.Lstat(file); err != nil {
			return true
		}
		add(file)
		return dir == top
	}
	err := f.cfg.Walk(top, enter, func(file string) {
		if name := filepath.Base(file); name != fileName && strings.EqualFold(name, fileName) {
			add(file)
		}
	})
	if err != nil {
		f.warnings = append(f.warnings, err.Error())
	}
}
