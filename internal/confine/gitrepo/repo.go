// Package gitrepo reads git's files without running git, which would obey a hostile repository's
// configuration and cost more than all the rest of a sandbox's start.
package gitrepo

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"kilogo/internal/gitdata"
	"kilogo/internal/subtree"
)

const (
	maxConfigBytes = 4 << 20
	maxListBytes   = 1 << 30 // an index, or packed references
)

// Repo is a work tree and its git folders, all by their real paths.
type Repo struct {
	Top    string
	GitDir string // holds HEAD and the index
	Common string // holds objects, config and hooks; it differs from GitDir in a linked worktree
}

// Open returns the repository whose work tree starts at top, or nil.
func Open(top string) *Repo {
	gitDir := filepath.Join(top, ".git")
	if text, err := readFile(gitDir, maxConfigBytes); err == nil {
		gitDir = Target(gitDir, text)
	}
	if info, err := os.Stat(gitDir); err != nil || !info.IsDir() {
		return nil
	}
	repo := &Repo{Top: top, GitDir: subtree.Real(gitDir)}
	repo.Common = repo.GitDir
	if common := follow(filepath.Join(repo.GitDir, "commondir")); common != "" {
		repo.Common = common
	}
	return repo
}

// Target returns the path to which a .git, commondir or gitdir file with this text points. It is
// not cleaned, since ".." after a link means something else to the kernel.
func Target(file string, text []byte) string {
	target := filepath.FromSlash(strings.TrimRight(string(text), "\r\n"))
	if strings.EqualFold(filepath.Base(file), ".git") {
		target = strings.TrimPrefix(target, "gitdir: ")
	}
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Dir(file) + string(filepath.Separator) + target
}

func follow(file string) string {
	text, err := readFile(file, maxConfigBytes)
	if err != nil {
		return ""
	}
	return subtree.Real(Target(file, text))
}

// Vouched reports whether git folders outside the work tree point back at it, as those of a linked
// worktree and of a submodule do. A downloaded folder's .git file can name any repository.
func (r *Repo) Vouched() bool {
	switch {
	case subtree.Has(r.Top, r.GitDir):
		return subtree.Has(r.Top, r.Common)
	case r.GitDir != r.Common:
		return filepath.Dir(r.GitDir) == filepath.Join(r.Common, "worktrees") && WorktreeOf(r.GitDir) == r.Top
	}
	top := new(Loader).Load(filepath.Join(r.GitDir, "config")).Get("core.worktree")
	return top != "" && subtree.Real(Expand(top, r.GitDir, "")) == r.Top
}

// WorktreeOf returns the work tree that belongs to a folder in .git/worktrees.
func WorktreeOf(gitDir string) string { return filepath.Dir(follow(filepath.Join(gitDir, "gitdir"))) }

// Tips returns the objects that HEAD and the references of a git folder name, one on each line.
func Tips(gitDir string) []byte {
	var tips []byte
	add := func(file string) {
		text, _ := readFile(file, maxListBytes)
		for line := range strings.Lines(string(text)) {
			if id, _, _ := strings.Cut(strings.TrimSpace(line), " "); (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdef") == "" {
				tips = append(append(tips, id...), '\n')
			}
		}
	}
	add(filepath.Join(gitDir, "HEAD"))
	add(filepath.Join(gitDir, "packed-refs"))
	_ = filepath.WalkDir(filepath.Join(gitDir, "refs"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			add(path)
		}
		return nil
	})
	for _, ref := range gitdata.ReadRefs(func(rel string) []byte {
		data, _ := readFile(filepath.Join(gitDir, rel), maxListBytes)
		return data
	}) {
		if ref.ID != "" {
			tips = append(append(tips, ref.ID...), '\n')
		}
	}
	return tips
}

var errTooLarge = errors.New("too large")

// readFile is os.ReadFile for a path at which there may be a pipe, a device or a huge file.
func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	if info.Size() > limit {
		return nil, errTooLarge
	}
	text := make([]byte, info.Size())
	_, err = io.ReadFull(file, text)
	return text, err
}
