package guard

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// checkIndexes finds submodules: git runs in each, and obeys it, wherever it lies.
func (g *Guard) checkIndexes() {
	for done := map[*repo]bool{}; slices.ContainsFunc(slices.Collect(maps.Values(g.repos)), func(r *repo) bool { return !done[r] }); {
		for _, r := range slices.Collect(maps.Values(g.repos)) {
			if !done[r] {
				done[r] = true
				g.checkIndex(r)
			}
		}
	}
}

func (g *Guard) checkIndex(r *repo) {
	if r.indexChanged() {
		r.indexFiles, r.index = map[string]stamp{}, nil
		r.submodules, r.unlisted = r.Submodules(func(file string) { r.indexFiles[file] = targetStamp(file) })
	}
	for _, submodule := range r.submodules {
		g.addSubmodule(filepath.Join(r.Top, submodule.Path))
	}
	for _, dir := range r.unlisted {
		g.searchForSubmodules(filepath.Join(r.Top, dir))
	}
}

func (r *repo) indexChanged() bool {
	for file, was := range r.indexFiles {
		if !was.matches(targetStamp(file)) {
			return true
		}
	}
	return r.indexFiles == nil
}

func (g *Guard) addSubmodule(path string) {
	if dir := g.folders[path]; dir != nil && !dir.skipped || !g.roots.Has(path) || stampOf(filepath.Join(path, ".git")) == (stamp{}) {
		return
	}
	g.protect(file{path: filepath.Join(path, ".git"), kind: pointer, owner: path})
	if added := g.addRepo(path); added != nil {
		g.addGitDir(added.GitDir)
	}
}

// searchForSubmodules takes each repository in a folder for one. That is slow, but leaves none to a
// command that makes an index which git reads and the guard cannot.
func (g *Guard) searchForSubmodules(path string) {
	if !g.roots.Has(path) {
		return
	}
	entries, _ := g.readDir(path) // a folder of a sparse index is missing as a rule
	for _, e := range entries {
		if strings.EqualFold(e.name, ".git") {
			g.addSubmodule(path)
		} else if e.isDir {
			g.searchForSubmodules(filepath.Join(path, e.name))
		}
	}
}
