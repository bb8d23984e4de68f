// Package guard keeps commands from leaving behind files that the user's own git, editor or agent
// would obey, and finds the files of a workspace that commands may not see.
//
// The kernel can protect only a file that exists and that git never has to replace. For the others,
// the guard puts back what was there after each command, and holds the change for the user.
package guard

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// Options says what to guard.
type Options struct {
	Workspace string
	GitDirs   []string // git folders outside the workspace that commands can write to
	Home      string
	UserGit   gitrepo.User
	UserFiles []string // the user's own configuration, which a repository of dotfiles may hold
	Store     string   // a folder for this project, out of the reach of commands
	// Poll looks at every folder in each check. That suits a guard that checks once: the kernel
	// takes longer to drop its watches than that.
	Poll bool
	// Resume makes the first check the one that a killed guard owed.
	Resume *Unfinished
}

// Git runs the user's own git in dir, confined, and returns its output.
type Git func(dir string, input []byte, args ...string) ([]byte, error)

// Guard watches one workspace. It is safe for concurrent use.
type Guard struct {
	opts  Options
	roots subtree.Set // the workspace and GitDirs

	mu      sync.Mutex
	handles map[string]*os.Root // by root: no link can lead a change out of them
	watcher *watcher
	folders map[string]*folder
	polled  map[string]*folder // those of folders that the watcher does not cover
	repos   map[string]*repo   // by work tree
	hookDir map[string]bool    // named by core.hooksPath
	named   map[string]bool    // git folders that a file points to
	sealed  map[string]bool    // protected with all in them, whatever their names
	files   map[string]*file
	queue   []*file         // to be looked at in the current check
	known   map[string]bool // versions of files that the user has had, see file.keys
	tips    []byte          // the commits from before the first command
	free    subtree.Set     // released to commands
	author  Author          // of what is being found
	began   time.Time       // the current check
	unread  error           // why a configuration of git is not known

	locked     bool        // the kernel enforces Rules
	lockedDirs subtree.Set // protected as a whole by Rules
	journal    journal
	secrets
}

// Author says who may have made the changes that a check finds.
type Author int

// The authors.
const (
	User    Author = iota // no command has been alive since the last check
	Command               // a command, or the user meanwhile
)

// Findings are what a check did, and what is left to do.
type Findings struct {
	Held   []Held
	Failed []error        // changes that could not be taken back
	Rules  []sandbox.Rule // for new secrets of the user's
}

// Scan takes stock of a workspace.
func Scan(opts Options) (*Guard, error) {
	g := &Guard{
		opts: opts, roots: append(subtree.Set{opts.Workspace}, opts.GitDirs...), handles: map[string]*os.Root{},
		folders: map[string]*folder{}, polled: map[string]*folder{}, repos: map[string]*repo{},
		hookDir: map[string]bool{}, sealed: map[string]bool{}, named: map[string]bool{}, files: map[string]*file{}, known: map[string]bool{},
	}
	for _, root := range g.roots {
		handle, err := os.OpenRoot(root)
		if err != nil {
			g.Close()
			return nil, err
		}
		g.handles[root] = handle
	}
	if !opts.Poll {
		g.watcher = newWatcher()
	}
	// The check after a kill runs no command, and may be what restores the list.
	if err := g.loadSecrets(); err != nil && opts.Resume == nil {
		g.Close()
		return nil, err
	}
	if opts.Resume != nil {
		g.resume(opts.Resume.baseline)
		return g, nil
	}
	g.list(&folder{path: opts.Workspace})
	for _, dir := range opts.GitDirs {
		g.addGitDir(dir)
	}
	for _, path := range slices.Concat(opts.UserGit.Files, opts.UserFiles) {
		if f := g.protectTarget(path); f != nil {
			f.included = true
		}
	}
	g.checkIndexes()
	g.settle(nil)
	if err := g.withinLimits(); err != nil {
		g.Close()
		return nil, err
	}
	g.recordTips()
	g.rememberSecrets()
	return g, nil
}

// Rules returns what the kernel should hide and protect. If enforced, it keeps commands from
// changing what they protect, so that any later change there is the user's.
func (g *Guard) Rules(enforced bool) []sandbox.Rule {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.locked = enforced && g.opts.Resume == nil
	var rules []sandbox.Rule
	var whole subtree.Set
	for _, path := range slices.Sorted(maps.Keys(g.polled)) {
		hooks := filepath.Join(path, "hooks")
		if !g.polled[path].gitDir {
			continue
		}
		if filepath.Base(path) == ".git" || slices.Contains(g.opts.GitDirs, path) {
			rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Write}) // so that it cannot be renamed
		}
		// Inside, the work tree of a sibling seems to be gone, and git would prune its records.
		if filepath.Base(filepath.Dir(path)) == "worktrees" && !subtree.Has(g.opts.Workspace, gitrepo.WorktreeOf(path)) {
			whole = append(whole, path)
		} else if g.folders[hooks] != nil && !g.free.Has(hooks) {
			whole = append(whole, hooks)
		}
	}
	for _, path := range whole {
		rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Read})
	}
	for _, path := range slices.Sorted(maps.Keys(g.files)) {
		f := g.files[path]
		if f.locked = !whole.Has(path) && g.lockable(f) && !g.free.Has(path); f.locked {
			rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Read})
		}
	}
	g.lockedDirs = whole
	g.fresh = nil
	return append(rules, hideRules(g.hidden)...)
}

// Check looks at what has changed since the last check. What the user did becomes the state to
// keep. What a command may have done to a protected file is taken back and held.
func (g *Guard) Check(author Author, git Git) Findings {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.author, g.hiding = author, author == User
	return g.check(git)
}

// Patrol is Check for when only what earlier commands left running is alive. A new .env file is
// then most likely the user's.
func (g *Guard) Patrol(git Git) Findings {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.author, g.hiding = Command, true
	return g.check(git)
}

func (g *Guard) check(git Git) Findings {
	g.findChanges()
	g.checkIndexes()
	// A mount goes with its folder.
	locks := len(g.lockedDirs)
	g.lockedDirs = slices.DeleteFunc(g.lockedDirs, func(dir string) bool { return g.polled[dir] == nil || g.polled[dir].stamp == stamp{} })
	g.journal.current = g.journal.current && len(g.lockedDirs) == locks
	g.queue = slices.AppendSeq(g.queue, maps.Values(g.files))
	findings := g.settle(git)
	g.followIgnoreList()
	findings.Rules = g.freshRules()
	if !g.journal.current && g.journal.suffix == unchecked {
		_ = g.writeJournal() // the older record holds more, not less, and Begin tries again
	}
	return findings
}

// Glance is Check for while a command may be at work: it only finds new .env files, which may be
// the user's.
func (g *Guard) Glance() Findings {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.author, g.hiding = Command, true
	g.findChanges()
	return Findings{Rules: g.freshRules()}
}

// Protects reports whether a change to path, which has no links, would be refused or taken back.
func (g *Guard) Protects(path string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.protects(path)
}

func (g *Guard) protects(path string) bool {
	if !g.roots.Has(path) || g.free.Has(path) {
		return false
	}
	if g.files[path] != nil || g.lockedDirs.Has(path) || g.hookDir[path] {
		return true
	}
	_, protected := g.classify(g.describe(filepath.Dir(path)), filepath.Base(path))
	return protected
}

// Protected returns the protected files that exist.
func (g *Guard) Protected() (paths []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for path, f := range g.files {
		if f.content.exists() && !g.free.Has(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Release lets commands change a protected file, or all in a protected folder. A grant of any
// other path releases nothing: the user who allows "src" has not thought of src/.git/hooks.
func (g *Guard) Release(path string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.protects(path) && filepath.Base(path) != ".git" {
		g.free, g.journal.current = append(g.free, path), false
	}
}

// Close stops watching.
func (g *Guard) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.watcher.close()
	g.journal.remove()
	for _, handle := range g.handles {
		handle.Close()
	}
}

// within returns the handle of the root that holds path, and the path relative to it.
func (g *Guard) within(path string) (*os.Root, string) {
	for _, root := range g.roots {
		if subtree.Has(root, path) {
			return g.handles[root], "." + path[len(root):]
		}
	}
	return nil, ""
}
