package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/ignore"
)

// folder is a watched folder, and what its place means for the entries in it.
type folder struct {
	path      string
	name      string // in lower case
	stamp     stamp  // if polled
	repo      *repo  // whose work tree it is in
	gitDir    bool
	born      bool   // a git folder that a command made
	inGit     bool   // is or lies in a .git folder
	sealedFor string // if all in it is protected, the folder that it configures
	covered   bool   // by the ignore list, but not hidden as a whole
	exempt    bool   // the ignore list hides nothing in it
	hidden    bool
	skipped   bool // holds packages
}

type entry struct {
	name  string
	isDir bool
}

// child describes a subfolder.
func (dir *folder) child(name string) *folder {
	sub := &folder{
		path: filepath.Join(dir.path, name), name: strings.ToLower(name),
		repo: dir.repo, inGit: dir.inGit, exempt: dir.exempt || ignore.DependencyDir(name), hidden: dir.hidden,
	}
	switch {
	case sub.name == ".git":
		sub.gitDir, sub.inGit = true, true
	case dir.gitDir && sub.name == "hooks":
		sub.sealedFor = dir.path
	case dir.sealedFor != "" && !isAgentState(dir, sub.name):
		sub.sealedFor = dir.sealedFor
	case isAgentFolder(sub.name):
		sub.sealedFor = dir.path
	}
	return sub
}

// describe returns the folder at a path in one of the roots, which need not exist.
func (g *Guard) describe(path string) *folder {
	if dir := g.folders[path]; dir != nil {
		return dir
	}
	if path == filepath.Dir(path) || !g.roots.Has(filepath.Dir(path)) {
		return &folder{path: path}
	}
	return g.describe(filepath.Dir(path)).child(filepath.Base(path))
}

// list watches a folder, and visits its entries. Watching comes first, so that nothing is missed.
func (g *Guard) list(dir *folder) {
	if g.author == User && len(g.folders) > maxFolders {
		return
	}
	old := g.folders[dir.path]
	wasGitDir := old != nil && old.gitDir
	g.folders[dir.path] = dir
	if g.sealed[dir.path] {
		dir.sealedFor = filepath.Dir(dir.path)
	}
	if dir.gitDir || dir.inGit || g.polled[dir.path] != nil || !g.watcher.add(dir.path) {
		g.poll(dir)
	}
	entries, err := g.readDir(dir.path)
	if err != nil {
		return
	}
	if dir.skipped = holdsPackages(dir.name, entries) && !dir.gitDir && !g.hidInside(dir.path); dir.skipped {
		return
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return strings.EqualFold(e.name, name) })
	}
	if dir.gitDir = dir.gitDir || wasGitDir || has("HEAD") && (has("objects") || has("commondir")); dir.gitDir {
		dir.born = wasGitDir && old.born || !wasGitDir && g.author == Command
		if g.polled[dir.path] == nil {
			g.poll(dir)
			dir.stamp.unsure = true // it was taken after the listing
		}
	}
	if has(".git") {
		dir.repo = g.addRepo(dir.path)
	}
	for _, e := range entries {
		// A polled subfolder tells of its own changes.
		if !e.isDir || old != dir || g.polled[filepath.Join(dir.path, e.name)] == nil || dir.gitDir != wasGitDir {
			g.visit(dir, e)
		}
	}
}

func (g *Guard) poll(dir *folder) {
	g.polled[dir.path], dir.stamp = dir, stampOf(dir.path)
}

// visit deals with an entry that may be new.
func (g *Guard) visit(dir *folder, e entry) {
	if !e.isDir {
		if f, protected := g.classify(dir, e.name); protected {
			g.protect(f)
		}
		g.judgeFile(dir, e.name)
		return
	}
	sub := dir.child(e.name)
	if dir.gitDir && dir.inGit && !slices.Contains([]string{"hooks", "modules", "worktrees"}, sub.name) {
		return
	}
	g.judgeFolder(dir, sub)
	g.list(sub)
}

// readDir lists a folder, never through a link.
func (g *Guard) readDir(path string) ([]entry, error) {
	dir, err := openFolder(path)
	if errors.Is(err, fs.ErrPermission) && g.author == Command {
		// Git can still enter a folder that a command has made unreadable.
		g.openUp(path)
		dir, err = openFolder(path)
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	found, err := dir.ReadDir(-1)
	entries := make([]entry, len(found))
	for i, e := range found {
		entries[i] = entry{e.Name(), e.IsDir()}
	}
	return entries, err
}

// openUp gives a folder's owner full access to it again.
func (g *Guard) openUp(path string) {
	const all = 0o700
	if root, name := g.within(path); root != nil {
		if info, err := root.Lstat(name); err == nil && info.IsDir() && info.Mode()&all != all {
			_ = root.Chmod(name, info.Mode()|all) // if it fails, so does what needed it
		}
	}
}

// findChanges visits the entries that have appeared.
func (g *Guard) findChanges() {
	events, complete := g.watcher.events()
	if !complete {
		g.list(&folder{path: g.opts.Workspace})
		events = nil
	}
	for _, event := range events {
		dir := g.folders[event.dir]
		switch name := strings.ToLower(event.name); {
		case dir == nil || dir.skipped:
		case name == "head" || name == "objects" || name == "commondir" || name == ".git":
			g.list(dir) // it may have become a repository
		default:
			g.visit(dir, event.entry)
		}
	}
	for _, dir := range slices.Collect(maps.Values(g.polled)) {
		if !dir.skipped && !dir.stamp.matches(stampOf(dir.path)) {
			g.list(dir)
			if dir.stamp == (stamp{}) {
				g.forget(dir)
			}
		}
	}
}

// forget stops polling a folder that is gone, so that checks do not slow down as commands make and
// remove repositories. If it comes back, the folder above tells.
func (g *Guard) forget(dir *folder) {
	if g.named[dir.path] || g.hookDir[dir.path] || g.sealed[dir.path] || dir.gitDir && !dir.born {
		return
	}
	delete(g.folders, dir.path)
	delete(g.polled, dir.path)
	if dir.name == ".git" {
		delete(g.repos, filepath.Dir(dir.path))
	}
}

const (
	maxFolders = 300_000
	maxHidden  = 5_000 // each is a mount
)

func (g *Guard) withinLimits() error {
	if len(g.folders) > maxFolders {
		return fmt.Errorf("%s has more than %d folders, too many to guard; work in the folder of one project", g.opts.Workspace, maxFolders)
	}
	if len(g.hidden) > maxHidden {
		return fmt.Errorf("%s matches more than %d untracked files, too many to hide one by one; list their folders there instead", ignore.KiloFile, maxHidden)
	}
	return cmp.Or(g.opts.UserGit.Err, g.unread)
}
