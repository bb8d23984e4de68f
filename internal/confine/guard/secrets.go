package guard

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/ignore"
	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// secrets is the state of hiding untracked .env files and matches of the ignore list. Tracked ones
// stay: git would see them as changed, and can show their content anyway.
type secrets struct {
	ignores    *ignore.List
	ignoreText string
	relisting  bool            // the list has changed, so what it newly names was there before
	hiding     bool            // whether secrets found now may be the user's
	hidden     []string        // in the order found
	fresh      []string        // those that the kernel has not been told of
	judged     map[string]bool // whether each candidate so far is hidden
	remembered map[string]bool // hidden in the last session
}

type hiddenRecord struct {
	Version int      `json:"version"`
	Paths   []string `json:"paths"`
}

func (g *Guard) hiddenFile() string { return filepath.Join(g.opts.Store, "hidden.json") }

func (g *Guard) loadSecrets() error {
	g.secrets = secrets{hiding: true, judged: map[string]bool{}, remembered: map[string]bool{}}
	text, unread := ignore.ReadKilo(g.opts.Workspace)
	if text != nil {
		g.ignores, g.ignoreText = ignore.ParseKilo(text), string(text)
	}
	var record hiddenRecord
	if text, err := os.ReadFile(g.hiddenFile()); err == nil && json.Unmarshal(text, &record) == nil {
		for _, path := range record.Paths {
			g.remembered[path] = true
		}
	}
	return unread
}

// followIgnoreList hides what the list has come to name, once its change has been accepted.
func (g *Guard) followIgnoreList() {
	f := g.files[filepath.Join(g.opts.Workspace, ignore.KiloFile)]
	if f != nil && f.content.isLink() {
		f = g.files[subtree.Real(f.path)]
	}
	if f == nil || !f.content.isText() || string(f.content.Data) == g.ignoreText || g.opts.Resume != nil {
		return
	}
	g.ignores, g.ignoreText = ignore.ParseKilo(f.content.Data), string(f.content.Data)
	g.relisting = true
	g.list(&folder{path: g.opts.Workspace})
	g.relisting = false
}

// rememberSecrets keeps a command from getting at a secret in the next session by adding its name
// to the index in this one.
func (g *Guard) rememberSecrets() {
	if paths := slices.Sorted(slices.Values(g.hidden)); !slices.Equal(paths, slices.Sorted(maps.Keys(g.remembered))) {
		_ = saveJSON(g.hiddenFile(), hiddenRecord{Version: 1, Paths: paths}) // hiding works without it
	}
}

// hidInside reports whether the last session hid something in dir, which a command may have
// disguised since as a folder of packages.
func (g *Guard) hidInside(dir string) bool {
	for path := range g.remembered {
		if subtree.Has(dir, path) {
			return true
		}
	}
	return false
}

// listed reports whether the ignore list covers an entry of dir.
func (g *Guard) listed(dir *folder, name string, isDir bool) bool {
	if g.ignores == nil || dir.exempt || slices.Contains([]string{".git", ".gitignore", ".gitattributes"}, name) {
		return false
	}
	return dir.covered || g.ignores.Match(filepath.ToSlash(filepath.Join(dir.path, name)[len(g.opts.Workspace)+1:]), isDir)
}

func (g *Guard) mayHideIn(dir *folder) bool {
	return !dir.inGit && !dir.hidden && subtree.Has(g.opts.Workspace, dir.path)
}

func (g *Guard) judgeFile(dir *folder, name string) {
	isEnv := ignore.EnvFile(name)
	if !g.mayHideIn(dir) || !isEnv && !g.listed(dir, name, false) {
		return
	}
	path := filepath.Join(dir.path, name)
	if _, done := g.judged[path]; done {
		return
	}
	// What a command has made it may also read. A running one may be writing logs that the list names.
	g.judged[path] = false
	if !g.relisting && (!g.hiding || g.author == Command && !isEnv) {
		return
	}
	path = subtree.Real(path)
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && subtree.Has(g.opts.Workspace, path) && !g.inIndex(path) {
		g.hide(path)
	}
}

// inIndex reports whether git tracks a file. For one that was hidden, it must have the content too.
func (g *Guard) inIndex(path string) bool {
	entry, tracked := g.describe(filepath.Dir(path)).repo.find(path)
	for above := path; tracked && g.roots.Has(above); above = filepath.Dir(above) {
		if g.remembered[above] {
			return entry.Holds(readContent(g.within(path)).Data)
		}
	}
	return tracked
}

func (g *Guard) judgeFolder(dir, sub *folder) {
	if !g.mayHideIn(dir) || sub.exempt || !g.listed(dir, filepath.Base(sub.path), true) {
		return
	}
	if _, done := g.judged[sub.path]; !done {
		g.judged[sub.path] = false
		_, isSubmodule := dir.repo.find(sub.path)
		if (g.author == User || g.relisting) && !isSubmodule && (dir.repo == nil || !dir.repo.tracked().HasBelow(dir.repo.relative(sub.path))) {
			g.hide(sub.path)
		}
	}
	sub.covered, sub.hidden = true, g.judged[sub.path]
}

func (g *Guard) hide(path string) {
	if !g.judged[path] {
		g.judged[path] = true
		g.hidden, g.fresh = append(g.hidden, path), append(g.fresh, path)
	}
}

func (g *Guard) freshRules() []sandbox.Rule {
	if len(g.fresh) == 0 {
		return nil
	}
	g.rememberSecrets()
	rules := hideRules(g.fresh)
	g.fresh = nil
	return rules
}

func hideRules(paths []string) []sandbox.Rule {
	rules := make([]sandbox.Rule, len(paths))
	for i, path := range paths {
		rules[i] = sandbox.Rule{Path: path, Access: sandbox.Hide}
	}
	return rules
}

// Hides reports whether a real path is hidden, itself or with a folder above it.
func (g *Guard) Hides(path string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return subtree.Set(g.hidden).Has(path)
}

// Own notes that the model has written these paths itself, so that they hold no secret from it.
func (g *Guard) Own(paths ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, path := range paths {
		if _, done := g.judged[path]; !done {
			g.judged[path] = false
		}
	}
}

// Excludes returns lines for a git ignore file that name what is hidden, so that `git add .`
// neither trips over it nor records it as empty.
func (g *Guard) Excludes() []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	var lines []byte
	for _, path := range g.hidden {
		name := filepath.ToSlash(path[len(g.opts.Workspace)+1:])
		if r := g.describe(filepath.Dir(path)).repo; r != nil {
			name = r.relative(path)
		}
		lines = append(lines, "/"+literal.Replace(name)+"\n"...)
	}
	return lines
}
