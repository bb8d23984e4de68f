package prompt

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/config"
)

// Nested finds the instructions of the folders that the system prompt does not cover. It looks into
// each folder once, so it serves for one turn. It is safe for concurrent use.
type Nested struct {
	Config *config.Config
	Warn   func(string)

	folders sync.Map // func() string by path
}

// For returns the instructions that hold for path, from the outermost folder in.
func (n *Nested) For(path string) (blocks []string) {
	cfg := n.Config
	if !cfg.ReadsProject() || !cfg.InProject(path) {
		return nil
	}
	covered, dir := cfg.Ancestry(), cfg.Root
	for name := range strings.SplitSeq(strings.TrimPrefix(path, cfg.Root), string(filepath.Separator)) {
		if name == "node_modules" || name == ".git" {
			break // what is there was written for another project
		}
		if dir = filepath.Join(dir, name); slices.Contains(covered, dir) {
			continue
		}
		folder := dir
		lookUp, _ := n.folders.LoadOrStore(folder, sync.OnceValue(func() string { return n.read(folder) }))
		if block := lookUp.(func() string)(); block != "" {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func (n *Nested) read(dir string) string {
	if !config.IsFolder(dir) {
		return ""
	}
	paths := slices.DeleteFunc(config.List(dir).Find(agentFiles(n.Config)...), config.IsFolder)
	r := reader{cfg: n.Config}
	r.addFiles(paths[:min(len(paths), 1)]...)
	for _, warning := range r.warnings {
		n.Warn(warning)
	}
	if r.err != nil {
		n.Warn(r.err.Error())
		return ""
	}
	return strings.Join(r.blocks, "")
}
