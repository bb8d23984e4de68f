package tree

import (
	"bytes"
	"encoding/hex"
	"errors"
	"hash/maphash"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/gitdata"
	"kilogo/internal/ignore"
)

// MaxIndexSize bounds a git index that is read into memory.
const MaxIndexSize = 256 << 20

// rules answers what the repositories say about a path. It reads their files when first asked, so
// it lives for one scan.
type rules struct {
	roots Roots

	mu      sync.Mutex
	ignores map[string]*ignore.List
	indexes map[string]map[uint64]struct{} // by folder: the hashes of tracked paths and their folders
	seed    maphash.Seed
	unknown map[string]bool // folders whose index is too large to read, so that all in them may be tracked
}

func newRules(roots Roots) *rules {
	return &rules{roots: roots, ignores: map[string]*ignore.List{}, indexes: map[string]map[uint64]struct{}{}, seed: maphash.MakeSeed(), unknown: map[string]bool{}}
}

// Ignored returns a test for files that the project's lists ignore, and that no repository tracks.
func Ignored(roots Roots) func(file string) bool {
	r := newRules(roots)
	return func(file string) bool {
		r.mu.Lock()
		listed := r.ignoresOf(path.Dir(file)).Covers(file, false)
		r.mu.Unlock()
		return listed && !r.tracked(file)
	}
}

// dependency reports whether a folder holds installed packages or build output.
func (r *rules) dependency(folder string) bool {
	name := path.Base(folder)
	if _, _, inGit := r.roots.GitDir(folder); inGit || !ignore.DependencyDir(name) {
		return false
	}
	// Source code goes by these names too, so the project has to say so.
	if !slices.Contains([]string{"build", "dist", "obj", "out", "target", "vendor"}, name) {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ignoresOf(folder).Covers(folder+"/any-entry", false)
}

func (r *rules) ignoresOf(folder string) *ignore.List {
	list, ok := r.ignores[folder]
	if ok {
		return list
	}
	// A list that cannot be read may take back the lines above it, so it leaves nothing ignored, and all is saved.
	switch text, err := r.readUpTo(join(folder, ".gitignore"), ignore.MaxFile); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
	case folder == ".":
		excludes, _ := r.readUpTo(".git/info/exclude", ignore.MaxFile)
		list = ignore.Parse(excludes).Nest("", text)
	default:
		list = r.ignoresOf(path.Dir(folder)).Nest(folder, text)
	}
	r.ignores[folder] = list
	return list
}

// tracked reports whether a repository above the path tracks it or anything in it. What lies in a
// git folder counts as tracked.
func (r *rules) tracked(target string) bool {
	if _, _, inGit := r.roots.GitDir(target); inGit {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for folder := target; folder != "."; {
		folder = path.Dir(folder)
		if _, ok := r.indexOf(folder)[maphash.String(r.seed, strings.TrimPrefix(target, folder+"/"))]; ok || r.unknown[folder] {
			return true
		}
	}
	return false
}

func (r *rules) indexOf(folder string) map[uint64]struct{} {
	set, ok := r.indexes[folder]
	if ok {
		return set
	}
	add := func(staged gitdata.Staged) {
		if set == nil {
			set = map[uint64]struct{}{}
		}
		for name := staged.Path; len(name) > 0; name = name[:max(bytes.LastIndexByte(name, '/'), 0)] {
			set[maphash.Bytes(r.seed, name)] = struct{}{}
		}
	}
	gitDir := r.gitDirOf(folder)
	read := func(name string) map[string][]byte {
		data, err := r.readUpTo(join(gitDir, name), MaxIndexSize)
		r.unknown[folder] = r.unknown[folder] || errors.Is(err, ErrTooLarge)
		extensions, _ := gitdata.ReadIndex(data, add)
		return extensions
	}
	if link := read("index")["link"]; len(link) > 0 {
		for _, hashSize := range []int{20, 32} {
			read("sharedindex." + hex.EncodeToString(link[:min(hashSize, len(link))]))
		}
	}
	r.indexes[folder] = set
	return set
}

// gitDirOf follows the .git file of a submodule or linked worktree, but only within the roots.
func (r *rules) gitDirOf(folder string) string {
	own := join(folder, ".git")
	target, ok := strings.CutPrefix(strings.TrimSpace(string(r.read(own))), "gitdir: ")
	if !ok {
		return own
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(r.roots.Workspace, folder, target)
	}
	if linked, ok := r.roots.Path(target); ok {
		return linked
	}
	return own
}

func (r *rules) read(path string) []byte {
	data, _ := r.readUpTo(path, MaxIndexSize)
	return data
}

func (r *rules) readUpTo(path string, limit int64) ([]byte, error) {
	cursor := Cursor{Roots: r.roots}
	defer cursor.Close()
	return cursor.ReadFile(path, limit)
}
