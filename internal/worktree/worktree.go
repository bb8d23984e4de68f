// Package worktree makes, compares, merges and removes the git worktrees in which agents work apart.
//
// Git that reads what an agent wrote runs in that worktree's sandbox. Git that changes the user's
// own checkout runs outside, at their request, and with hooks off.
package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/programs"
	"kilogo/internal/subtree"
)

const (
	branchPrefix = "kilogo/"
	maxName      = 60
)

// Repo is a checkout and its worktrees.
type Repo struct {
	cfg  *config.Config
	load func(dir string) (*config.Config, error)
	// changing orders changes to the repository, on whose locks git does not wait.
	changing sync.Mutex
}

// Tree is one worktree.
type Tree struct {
	Name, Branch string
	Root         string
	Dir          string // the folder within it that matches the user's in the main checkout
}

// Open returns the repository that cfg is in; from inside one of its worktrees, the checkout that this
// was made of. load reads the configuration of another folder.
func Open(cfg *config.Config, load func(dir string) (*config.Config, error)) (_ *Repo, err error) {
	if origin := cfg.Origin(); origin != cfg.Root {
		if cfg, err = load(origin); err != nil {
			return nil, err
		}
	}
	if gitrepo.Open(cfg.Root) == nil {
		return nil, fmt.Errorf("%s is not in a git repository, and worktrees need one; run `git init` and commit first", cfg.Dir)
	}
	return &Repo{cfg: cfg, load: load}, nil
}

// Folder returns where the worktrees are.
func (r *Repo) Folder() string { return r.cfg.Dirs.WorktreeFolder(r.cfg.Root) }

func (r *Repo) tree(name string) Tree {
	root := filepath.Join(r.Folder(), name)
	below, _ := filepath.Rel(r.cfg.Root, r.cfg.Dir)
	tree := Tree{Name: name, Branch: branchPrefix + name, Root: root}
	tree.Dir = tree.Enter(filepath.Join(root, below))
	return tree
}

// Enter returns dir if it is a folder of the worktree, and else its top. An agent may have put a link
// in a folder's place, and the next one would then work wherever that leads.
func (t Tree) Enter(dir string) string {
	resolved, err := filepath.EvalSymlinks(dir)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() || resolved != dir || !subtree.Has(t.Root, dir) {
		return t.Root
	}
	return dir
}

func validName(name string) bool {
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	}
	return name != "" && len(name) <= maxName && name[0] != '-' && !strings.ContainsFunc(name, odd)
}

// List returns the worktrees by name.
func (r *Repo) List() ([]Tree, error) {
	entries, err := os.ReadDir(r.Folder())
	var trees []Tree
	for _, entry := range entries {
		if entry.IsDir() && validName(entry.Name()) {
			trees = append(trees, r.tree(entry.Name()))
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return trees, err
}

// Find returns the worktree called name, if there is one.
func (r *Repo) Find(name string) (Tree, error) {
	if validName(name) {
		if info, err := os.Stat(r.tree(name).Root); err == nil && info.IsDir() {
			return r.tree(name), nil
		}
	}
	return Tree{}, api.Errorf(os.ErrNotExist, "there is no worktree %q; `kilogo worktree list` shows them", name)
}

// Create checks out the current commit on a new branch. Prepare comes next.
func (r *Repo) Create(ctx context.Context, name string) (Tree, error) {
	if !validName(name) {
		return Tree{}, fmt.Errorf("%q cannot name a worktree; use up to %d letters, digits, - and _", name, maxName)
	}
	r.changing.Lock()
	defer r.changing.Unlock()
	if _, err := r.head(ctx); err != nil {
		return Tree{}, err
	}
	if _, missing := r.Find(name); missing == nil {
		return Tree{}, fmt.Errorf("the worktree %s exists already; choose another name", name)
	} else if !r.free(ctx, name) {
		return Tree{}, fmt.Errorf("the branch %s exists already; choose another name. If its worktree was deleted, or made before this checkout "+
			"was moved, `git worktree list` shows where it was, and `git worktree repair` connects it again", branchPrefix+name)
	}
	if err := os.MkdirAll(r.Folder(), 0o700); err != nil {
		return Tree{}, err
	}
	_, err := r.git(ctx, "worktree", "add", "--quiet", "--no-track", "-b", branchPrefix+name, r.tree(name).Root, "HEAD")
	return r.tree(name), err
}

func (r *Repo) free(ctx context.Context, name string) bool {
	if _, err := os.Lstat(r.tree(name).Root); err == nil {
		return false
	}
	_, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "refs/heads/"+branchPrefix+name)
	return err != nil
}

// NameFor returns a free name made of the first words of text.
func (r *Repo) NameFor(ctx context.Context, text string) string {
	words := strings.FieldsFunc(strings.ToLower(text[:min(len(text), 40)]), func(r rune) bool { return !validName(string(r)) })
	stem := strings.Join(words[:min(len(words), 4)], "-")
	if stem == "" {
		stem = "task"
	}
	name := stem
	for n := 2; !r.free(ctx, name); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

// Dirty reports whether the main checkout has changes that a new worktree will lack.
func (r *Repo) Dirty(ctx context.Context) bool {
	status, _ := r.git(ctx, "--no-optional-locks", "status", "--porcelain", "--ignore-submodules=all")
	return status != ""
}

func (r *Repo) head(ctx context.Context) (string, error) {
	if _, err := r.cfg.Outside().Find(programs.Git()); err != nil {
		return "", err
	}
	head, err := r.git(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", fmt.Errorf("a worktree starts from a commit, and none was found; commit first (%w)", err)
	}
	return head, nil
}

// git runs in the user's checkout, outside any sandbox.
func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	git, err := r.cfg.Outside().Command(context.WithoutCancel(ctx), programs.Git(), append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}, args...)...)
	if err != nil {
		return "", err
	}
	var complaint bytes.Buffer
	git.Dir, git.Stderr = r.cfg.Root, &complaint
	output, err := git.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return strings.TrimSpace(string(output)), nil
}
