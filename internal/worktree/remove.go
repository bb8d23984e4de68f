package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/ignore"
)

// unsavedScript prints, with a zero after each, what git status does, in which "!!" marks what is
// ignored; then "CC" for commits that are not merged, and "RR" for repositories with commits of their own.
const unsavedScript = `
git status --porcelain -z --no-renames --untracked-files=normal --ignored=matching --ignore-submodules=none
commits=$(git rev-list --max-count=1 --ignore-missing HEAD "$2" --not "$1")
if [ -n "$commits" ]; then printf 'CC commit %.12s\0' "$commits"; fi
git -c core.quotePath=false ls-files --stage | grep ^160000 | cut -f2 | while IFS= read -r folder; do
	if [ -e "$folder/.git" ] && [ -n "$(git -C "$folder" rev-list --max-count=1 --all --not --remotes --tags || echo unknown)" ]; then
		printf 'RR commits in %s\0' "$folder"
	fi
done`

// Remove deletes a worktree and its branch. Unless force is set, it refuses if work would be lost.
func (r *Repo) Remove(ctx context.Context, tree Tree, force bool) error {
	if !force {
		unmerged, err := r.Unmerged(ctx, tree)
		if err != nil {
			return err
		} else if unmerged != "" {
			return fmt.Errorf("worktree %s %w: %s; merge or move it, or remove it with --force", tree.Name, api.ErrUnmerged, unmerged)
		}
	}
	r.changing.Lock()
	defer r.changing.Unlock()
	// Git gives up on a worktree that has lost its .git file, or holds read-only folders.
	if err := removeFolder(tree.Root); err != nil {
		return err
	}
	_, err := r.git(ctx, "worktree", "remove", "--force", "--force", tree.Root)
	if listed, _ := r.git(ctx, "worktree", "list", "--porcelain"); err != nil && strings.Contains(listed, filepath.ToSlash(tree.Root)+"\n") {
		return err
	}
	_, err = r.git(ctx, "update-ref", "--no-deref", "-d", "refs/heads/"+tree.Branch)
	return err
}

func removeFolder(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700) // if this fails, the removal says so
		}
		return nil
	})
	return errors.Join(root.Close(), os.RemoveAll(dir))
}

// Unmerged names the work that only the worktree has, or returns "".
func (r *Repo) Unmerged(ctx context.Context, tree Tree) (string, error) {
	const shown = 5
	head, err := r.head(ctx)
	if err != nil {
		return "", err
	}
	output, err := r.inside(ctx, tree, unsavedScript, head, "refs/heads/"+tree.Branch)
	if err != nil {
		return "", fmt.Errorf("cannot tell whether worktree %s has unmerged work; --force removes it anyway: %w", tree.Name, err)
	}
	var unsaved []string
	for entry := range strings.SplitSeq(output, "\x00") {
		kind, name := splitStatus(entry)
		switch {
		case name == "", (kind == "!! " || kind == "?? ") && r.inCheckoutToo(tree, name):
		case kind != "!! " && (kind != "?? " || !isEnvFile(tree, name)):
			unsaved = append(unsaved, name)
		case !slices.ContainsFunc(strings.Split(path.Dir(name), "/"), ignore.DependencyDir) && !isLinkedDependency(tree, name):
			reason := "ignored"
			if isEnvFile(tree, name) { // which git in the sandbox ignores, whatever the user's rules say
				reason = "an untracked .env file"
			}
			unsaved = append(unsaved, name+" ("+reason+", so no merge takes it)")
		}
	}
	return clip.Names(unsaved, shown), nil
}

func splitStatus(entry string) (kind, name string) {
	return entry[:min(len(entry), 3)], entry[min(len(entry), 3):]
}

// isLinkedDependency reports whether name is a link that stands in for a folder such as node_modules.
func isLinkedDependency(tree Tree, name string) bool {
	_, err := os.Readlink(filepath.Join(tree.Root, name))
	return err == nil && ignore.DependencyDir(path.Base(name))
}

// inCheckoutToo reports whether the checkout has a file of the same name and content, as it has of a
// copied .env file.
func (r *Repo) inCheckoutToo(tree Tree, name string) bool {
	own, isOwn := readSmall(filepath.Join(tree.Root, name))
	other, isOther := readSmall(filepath.Join(r.cfg.Root, name))
	return isOwn && isOther && bytes.Equal(own, other)
}

func readSmall(file string) (content []byte, ok bool) {
	const largest = 16 << 20
	info, err := os.Lstat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil, false
	}
	content, err = os.ReadFile(file)
	return content, err == nil
}
