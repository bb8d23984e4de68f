package prompt

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"kilogo/internal/config"
	"kilogo/internal/download"
)

// addGeneral adds what holds for every agent: the user's files, the project's, and those that the
// instructions setting names.
func (r *reader) addGeneral(ctx context.Context) {
	r.addFiles(r.globalFile()...)
	r.addRules(false, "rules")
	folders := r.projectFolders()
	for _, kind := range agentFiles(r.cfg) {
		if paths := slices.DeleteFunc(findIn(folders, kind), config.IsFolder); len(paths) > 0 {
			r.addFiles(paths...)
			break
		}
	}
	r.addProjectRules(folders, "")
	for _, entry := range r.cfg.Instructions {
		if !strings.Contains(entry.Path, "://") {
			r.addFiles(r.expand(ctx, entry)...)
			continue
		}
		data, err := download.New(r.cfg).Cached(ctx, entry.Path, maxInstructionBytes)
		if err != nil {
			r.warn("instructions: %v", err)
		}
		name := download.Shown(entry.Path)
		r.add(name, r.text(name, data))
	}
}

// addProjectRules adds the project's rules for the mode that suffix names, or its general ones.
func (r *reader) addProjectRules(folders []config.Folder, suffix string) {
	found := r.addRules(true, "rules"+suffix)
	found = r.addTrees(findIn(folders, ".kilocoderules"+suffix)...) || found
	for _, fallback := range []string{".roorules", ".clinerules"} {
		found = found || r.addTrees(findIn(folders, fallback+suffix)...)
	}
}

func (r *reader) globalFile() []string {
	dirs := r.cfg.Dirs
	candidates := []string{filepath.Join(dirs.Config, "AGENTS.md"), filepath.Join(dirs.KiloConfig, "AGENTS.md")}
	if dir, _ := filepath.Abs(r.cfg.Getenv("KILO_CONFIG_DIR")); r.cfg.Getenv("KILO_CONFIG_DIR") != "" && !r.cfg.InProject(dir) {
		candidates = slices.Insert(candidates, 0, filepath.Join(dir, "AGENTS.md"))
	}
	if usesClaudeFiles(r.cfg) {
		candidates = append(candidates, filepath.Join(dirs.Home, ".claude", "CLAUDE.md"))
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); err == nil {
			return []string{path}
		}
	}
	return nil
}

func usesClaudeFiles(cfg *config.Config) bool {
	return !cfg.Disabled("CLAUDE_CODE", "CLAUDE_CODE_PROMPT")
}

// agentFiles returns the names of a folder's instructions, in order of preference.
func agentFiles(cfg *config.Config) []string {
	if usesClaudeFiles(cfg) {
		return []string{"AGENTS.md", "AGENT.md", "CLAUDE.md", "CONTEXT.md"}
	}
	return []string{"AGENTS.md", "AGENT.md", "CONTEXT.md"}
}

// projectFolders lists the folders from the workspace's root down to the working folder.
func (r *reader) projectFolders() (folders []config.Folder) {
	if r.cfg.ReadsProject() {
		for _, dir := range r.cfg.Ancestry() {
			folders = append(folders, config.List(dir))
		}
	}
	return folders
}

func findIn(folders []config.Folder, name string) (paths []string) {
	for _, folder := range folders {
		paths = append(paths, folder.Find(name)...)
	}
	return paths
}

func (r *reader) expand(ctx context.Context, entry config.Instruction) []string {
	pattern, folders := entry.Path, r.cfg.Ancestry()
	wild := strings.ContainsAny(pattern, "*?[{")
	if filepath.IsAbs(pattern) {
		base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
		folders, pattern = []string{base}, rest
	}
	var paths []string
	for _, folder := range folders {
		base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
		base = filepath.Join(folder, base)
		tree := searched{ctx: ctx, dir: base, looks: &r.looks}
		if entry.Confined && wild {
			tree.within = r.cfg.InProject
		}
		matches, err := doublestar.Glob(tree, rest, doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
		if err != nil {
			r.warn("instructions: %s is left out: %v", pattern, err)
			return nil
		}
		for _, match := range matches {
			paths = append(paths, filepath.Join(base, match))
		}
	}
	if len(paths) == 0 && !wild {
		r.warn("instructions: there is no file %s", pattern)
	}
	return paths
}
