package config

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// WorktreeFolder returns where kilogo keeps a checkout's worktrees: outside it, where neither its own
// agent nor `git clean` reaches, and outside the data folder, which no sandbox may show.
func (d Dirs) WorktreeFolder(checkout string) string {
	parent, name := filepath.Split(filepath.Clean(d.Data))
	if resolved, err := filepath.EvalSymlinks(parent); err == nil {
		parent = resolved
	}
	sum := sha256.Sum256([]byte(checkout))
	return filepath.Join(parent, name+"-worktrees", fmt.Sprintf("%s-%x", filepath.Base(checkout), sum[:4]))
}

// Origin returns the checkout of which kilogo made the workspace as a worktree, or else Root.
func (c *Config) Origin() string {
	folder := filepath.Dir(c.Root)
	if !strings.HasSuffix(filepath.Dir(folder), "-worktrees") {
		return c.Root
	}
	link, _ := readFile(os.OpenFile, filepath.Join(c.Root, ".git")) // without it there are no candidates
	records := filepath.Dir(strings.TrimPrefix(strings.TrimSpace(string(link)), "gitdir: "))
	if !filepath.IsAbs(records) {
		records = filepath.Join(c.Root, records)
	}
	// These files only suggest. The folder's name, which no command can change, decides.
	candidates := []string{filepath.Dir(filepath.Dir(records))}
	siblings, _ := os.ReadDir(records)
	for _, sibling := range siblings {
		back, _ := readFile(os.OpenFile, filepath.Join(records, sibling.Name(), "gitdir"))
		candidates = append(candidates, filepath.Dir(strings.TrimSpace(string(back))))
	}
	for _, checkout := range candidates {
		if c.Dirs.WorktreeFolder(checkout) == folder {
			return checkout
		}
	}
	return c.Root
}

// inheritTrust trusts a worktree's configuration if it is, byte for byte, what the user has approved
// in the checkout that it was made of.
func (l *loader) inheritTrust(opts Options) {
	p := l.project
	if p.trusted || len(p.sources) == 0 {
		return
	}
	origin := l.Origin()
	if origin == l.Root {
		return
	}
	twinOf := func(path string) string {
		if rest, inside := strings.CutPrefix(path, l.Root); inside && within(l.Root, path) {
			return origin + rest
		}
		return path
	}
	opts.Dir = twinOf(l.Dir)
	there, err := Locate(opts)
	twin := &loader{Config: there}
	if err != nil || twin.findSources(opts) != nil {
		return
	}
	if twin.findTrust(); !twin.project.trusted {
		return
	}
	approved, found := map[string][]byte{}, map[string][]byte{}
	for _, s := range twin.project.sources {
		approved[s.name] = s.data
	}
	same := true
	for _, s := range p.sources {
		found[twinOf(s.name)] = s.data
		same = same && bytes.Equal(s.data, approved[twinOf(s.name)])
	}
	var pulled map[string][]byte
	if same = same && maps.EqualFunc(approved, found, bytes.Equal); same {
		pulled, _, err = p.pull(l.Dirs)
	}
	for file, data := range pulled {
		same = same && bytes.Equal(data, twin.project.pulled[twinOf(file)])
	}
	if !same || err != nil {
		l.warnings.add(named(l.Root), "this worktree's configuration is not the one that you approved in %s; commit it there, or run `kilogo trust` here", origin)
		return
	}
	p.trust(pulled)
}
