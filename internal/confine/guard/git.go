package guard

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/subtree"
)

// repo is a repository whose work tree is in the workspace.
type repo struct {
	*gitrepo.Repo
	indexFiles map[string]stamp // nil until they are read
	submodules gitrepo.Index
	unlisted   []string      // folders that may hold more submodules
	index      gitrepo.Index // read on first use
}

func (r *repo) tracked() gitrepo.Index {
	if r.index == nil {
		r.index = append(gitrepo.Index{}, r.Index()...)
	}
	return r.index
}

func (r *repo) relative(path string) string {
	return filepath.ToSlash(strings.TrimPrefix(path, r.Top+string(filepath.Separator)))
}

// find returns git's entry for a path. A nil repo tracks nothing.
func (r *repo) find(path string) (gitrepo.Entry, bool) {
	if r == nil {
		return gitrepo.Entry{}, false
	}
	return r.tracked().Find(r.relative(path))
}

func (g *Guard) addRepo(top string) *repo {
	opened := gitrepo.Open(top)
	if opened == nil {
		return nil
	}
	if r := g.repos[top]; r == nil || *r.Repo != *opened {
		g.repos[top] = &repo{Repo: opened}
		g.protectNamed(g.repos[top])
	}
	return g.repos[top]
}

// addGitDir guards a git folder that the walk may not reach.
func (g *Guard) addGitDir(path string) {
	g.named[path] = true
	if dir := g.folders[path]; g.roots.Has(path) && (dir == nil || !dir.gitDir) {
		dir := *g.describe(path)
		dir.gitDir, dir.inGit = true, dir.inGit || dir.repo == nil
		g.list(&dir)
	}
}

// protectNamed protects the files and hooks that a repository's configuration names.
func (g *Guard) protectNamed(r *repo) {
	if g.author == Command {
		// What its own configuration names does not count before that has been accepted.
		g.protectHooks(r, g.opts.UserGit.Get("core.hookspath"))
		return
	}
	loader := gitrepo.Loader{Home: g.opts.Home}
	for _, s := range slices.Concat(g.opts.UserGit.Config, loader.Load(filepath.Join(r.Common, "config")), loader.Load(filepath.Join(r.GitDir, "config.worktree"))) {
		switch s.Key() {
		case "core.hookspath":
			g.protectHooks(r, s.Value)
		case "core.fsmonitor":
			if strings.Contains(s.Value, "/") {
				g.protectTarget(gitrepo.Expand(s.Value, r.Top, g.opts.Home))
			}
		}
	}
	g.unread = cmp.Or(g.unread, loader.Err)
	for _, path := range loader.Included {
		if f := g.protectTarget(path); f != nil {
			f.included = true
		}
	}
}

func (g *Guard) protectHooks(r *repo, setting string) {
	named := gitrepo.Expand(setting, r.Top, g.opts.Home)
	path := subtree.Real(named)
	if setting == "" || !g.roots.Has(path) || g.hookDir[path] {
		return
	}
	g.hookDir[path] = true
	g.protectTarget(named) // against a link in its place
	if filepath.Base(path) == "_" && filepath.Dir(path) != r.Top {
		// Husky's hooks run helpers beside them and the scripts in the folder above.
		g.seal(filepath.Dir(path))
		return
	}
	dir := *g.describe(path)
	g.poll(&dir) // it may be missing, or lie where nothing is watched
	g.list(&dir)
}

// recordTips notes the commits that exist before any command has run.
func (g *Guard) recordTips() {
	for path, dir := range g.polled {
		if dir.gitDir {
			g.tips = append(g.tips, gitrepo.Tips(path)...)
		}
	}
	for _, r := range g.repos {
		for _, submodule := range r.submodules {
			g.tips = append(g.tips, submodule.ID()+"\n"...)
		}
	}
}

// checkedOut reports whether a file is as HEAD has it, and no commit made since the start has
// touched it. Then git has only brought out what the repository already held.
func (g *Guard) checkedOut(f *file, now content, git Git) bool {
	dir := g.describe(filepath.Dir(f.path))
	if dir.repo == nil || dir.inGit || git == nil {
		return false
	}
	top, path := dir.repo.Top, dir.repo.relative(f.path)
	listed, err := git(top, nil, "ls-tree", "HEAD", "--", path)
	if err != nil || (len(listed) > 0) != now.exists() {
		return false
	}
	if !now.exists() {
		// A file that git never had is not missing because of a checkout.
		if history, err := git(top, g.tips, "rev-list", "--max-count=1", "--ignore-missing", "--stdin", "--", path); err != nil || len(history) == 0 {
			return false
		}
	} else {
		lf := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
		committed, err := git(top, nil, "cat-file", "blob", "HEAD:"+path)
		if err != nil || !bytes.Equal(lf(committed), lf(now.Data)) || bytes.HasPrefix(listed, []byte("120000")) != now.isLink() {
			return false
		}
	}
	var excluded []byte
	for tip := range bytes.Lines(g.tips) {
		excluded = append(append(excluded, '^'), tip...)
	}
	newer, err := git(top, excluded, "rev-list", "--max-count=1", "--ignore-missing", "--stdin", "HEAD", "--", path)
	return err == nil && len(newer) == 0
}

// routineKeys are what git itself writes to an existing repository in the course of ordinary work.
var routineKeys = []string{
	"branch.*.merge", "branch.*.rebase", "branch.*.description", "branch.*.vscode-merge-base",
	"submodule.*.url", "submodule.*.active", "lfs.repositoryformatversion",
	"core.repositoryformatversion", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
}

// plainKeys are those, besides, that a repository made by a command may have.
var plainKeys = []string{
	"core.bare", "core.filemode", "core.logallrefupdates", "core.ignorecase", "core.symlinks", "core.precomposeunicode", "core.autocrlf", "core.eol",
	"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
	"remote.*.url", "remote.*.fetch", "remote.*.mirror", "remote.*.tagopt", "remote.*.promisor", "remote.*.partialclonefilter",
	"user.name", "user.email", "commit.gpgsign", "tag.gpgsign", "gc.auto", "pull.rebase", "init.defaultbranch", "submodule.active",
}

// harmless reports whether a setting may be added to, or taken from, a configuration.
func (g *Guard) harmless(s gitrepo.Setting, config gitrepo.Config, gitDir *folder) bool {
	switch key := s.Key(); key {
	case "branch.*.remote": // it may also be an address
		return s.Value == "." || slices.ContainsFunc(config, func(o gitrepo.Setting) bool { return o.Section == "remote" && o.Subsection == s.Value })
	case "core.worktree":
		return (gitDir.born || filepath.Base(gitDir.path) != ".git") && subtree.Has(g.opts.Workspace, subtree.Real(gitrepo.Target(filepath.Join(gitDir.path, "config"), []byte(s.Value))))
	default:
		return slices.Contains(routineKeys, key) || gitDir.born && slices.Contains(plainKeys, key)
	}
}

// judgeConfig reports whether a change to a git configuration is harmless. If not, it returns what
// to put in its place: the file as it was, or a new repository's harmless settings.
func (g *Guard) judgeConfig(f *file, now content) (replacement content, ok bool) {
	gitDir := g.describe(f.owner)
	before, _ := gitrepo.ParseConfig(f.content.Data)
	after, err := gitrepo.ParseConfig(now.Data)
	isOld := map[gitrepo.Setting]bool{}
	for _, s := range before {
		isOld[s] = true
	}
	// Order counts, since the last of two values wins.
	weighty := func(config gitrepo.Config) gitrepo.Config {
		return slices.DeleteFunc(slices.Clone(config), func(s gitrepo.Setting) bool { return g.harmless(s, config, gitDir) })
	}
	if err == nil && (now.isText() || !now.exists()) && slices.Equal(weighty(before), weighty(after)) {
		return now, true
	}
	if !gitDir.born || !now.isText() {
		return f.content, false
	}
	kept := slices.DeleteFunc(slices.Clone(after), func(s gitrepo.Setting) bool { return !isOld[s] && !g.harmless(s, after, gitDir) })
	return content{Mode: now.Mode, Data: kept.Format()}, false
}

// judgePointer reports whether a .git or commondir file may point where it now does.
func (g *Guard) judgePointer(f *file, now content) bool {
	owner := g.describe(f.owner)
	if f.owner == g.opts.Workspace || owner.gitDir && !owner.born {
		return false
	}
	target, steered := g.roots.Resolve(gitrepo.Target(f.path, now.Data))
	return !now.exists() || now.isText() && !steered && g.roots.Has(target) && stampOf(target) != stamp{}
}
