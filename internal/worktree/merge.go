package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/api"
	"kilogo/internal/unsaved"
)

// stageScript defines functions whose arguments are the entries of envFiles. stage stages everything but
// the .env files that git does not track: the sandbox keeps git from those, but it may be off. rehearse
// does so in an index of its own, so that new files count and the worktree's index stays as it is.
const stageScript = `
git() { command git -c core.hooksPath=/dev/null -c commit.gpgSign=false -c core.quotePath=false "$@"; }
settle() {
	for entry; do
		file=${entry#*,*,}
		case $entry in
		,,*) git cat-file -e "HEAD:$file" 2>/dev/null || git cat-file -e "MERGE_HEAD:$file" 2>/dev/null ||
			git --literal-pathspecs rm --quiet --cached --force --ignore-unmatch -- "$file" ;;
		*) git update-index --add --cacheinfo "$entry" ;;
		esac
	done
}
stage() {
	git add --all --no-warn-embedded-repo
	settle "$@"
}
rehearse() {
	index=$(git rev-parse --git-path index)
	export GIT_INDEX_FILE="$(mktemp -d)/index"
	cp -p "$index" "$GIT_INDEX_FILE"
	stage "$@"
}
`

const changesScript = stageScript + `
base=$(git merge-base "$1" HEAD)
shift
rehearse "$@"
options="--cached --no-renames --no-ext-diff --no-textconv --no-color"
git diff $options --name-only -z "$base"
printf '\0'
git diff $options --src-prefix=a/ --dst-prefix=b/ "$base"`

// Changes returns how the worktree differs from where it left the main checkout's branch.
func (r *Repo) Changes(ctx context.Context, tree Tree) ([]api.FileDiff, error) {
	head, err := r.head(ctx)
	if err != nil {
		return nil, err
	}
	env, err := r.envFiles(ctx, tree, head)
	if err != nil {
		return nil, err
	}
	output, err := r.inside(ctx, tree, changesScript, slices.Concat([]string{head}, env.untracked, env.renamed)...)
	names, patches, changed := strings.Cut(output, "\x00\x00")
	if err != nil || !changed {
		return nil, err
	}
	const start = "diff --git "
	pieces := strings.Split("\n"+patches, "\n"+start)[1:]
	var diffs []api.FileDiff
	for name := range strings.SplitSeq(names, "\x00") {
		// A file that changes its type has two pieces with one heading.
		patch := ""
		for heading, _, _ := strings.Cut(pieces[0], "\n"); len(pieces) > 0 && strings.HasPrefix(pieces[0], heading+"\n"); pieces = pieces[1:] {
			patch += start + strings.TrimSuffix(pieces[0], "\n") + "\n"
		}
		if diffs = append(diffs, api.NewFileDiff(name, patch)); len(pieces) == 0 {
			break
		}
	}
	return diffs, nil
}

// mergeScript commits what is loose, and merges the main branch in. It prints the files that are
// in conflict, or else an empty name and the commit.
//
// A file counts as resolved once it is staged, or if both sides have it as text and it has been edited;
// in either case it must have lost its markers. A file that was checked out while the sandbox lacked its
// filter stops the merge, since staging it would encrypt it twice.
const mergeScript = stageScript + `
main=$1 message=$2
shift 2
git var GIT_COMMITTER_IDENT >/dev/null
for state in rebase-merge rebase-apply sequencer CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG; do
	if [ -e "$(git rev-parse --git-path $state)" ]; then
		echo "git is halfway through something there ($state); finish or abort that, and merge again" >&2
		exit 1
	fi
done
marker='^>>>>>>> [0-9a-f]{40}'
unresolved=$({
	git diff --cached --name-only --diff-filter=U | while IFS= read -r file; do
		if [ -L "$file" ] || ! grep -sqI . "./$file" || grep -qE '^(<<<<<<<|>>>>>>>) ' "./$file" ||
			! git cat-file -e ":3:$file" 2>/dev/null || ! ours=$(git rev-parse --quiet --verify ":2:$file") ||
			[ "$ours" = "$(git hash-object -- "$file")" ]; then printf '%s\n' "$file"; fi
	done
	git diff --name-only --no-textconv -G"$marker" "$(git merge-base "$main" HEAD)" -- | while IFS= read -r file; do
		if grep -sqE "$marker" "./$file" && ! git cat-file blob "$main:$file" 2>/dev/null | grep -qE "$marker"; then printf '%s\n' "$file"; fi
	done
} | sort -u)
if [ -n "$unresolved" ]; then printf '%s\n' "$unresolved"; exit; fi
git ls-files --stage --modified -- . ':(exclude,attr:!filter)' ':(exclude,attr:filter=lfs)' | while read -r _ id _ file; do
	digest() { printf '%s\n' "$file" | git hash-object --stdin-paths "$@" 2>/dev/null; }
	if [ "$(digest --no-filters)" = "$id" ] && [ "$(digest)" != "$id" ]; then
		echo "$file is as git stores it, so its filter might run on it twice; delete it and check it out again, or stage it if the filter is new" >&2
		exit 1
	fi
done
stage "$@"
git diff --cached --raw --no-renames --ignore-submodules=none "$(git merge-base "$main" HEAD)" -- | grep '^:...... 160000' | cut -f2 | while IFS= read -r folder; do
	if [ -e "$folder/.git" ] && ! git config --file .gitmodules --get-regexp 'submodule\..*\.path' | sed 's/.*\.path //' | grep -qxF -- "$folder"; then
		git --literal-pathspecs rm --quiet --cached --force -- "$folder"
		echo "$folder is a repository of its own, so its files would be left out; delete $folder/.git, ignore the folder or make it a submodule" >&2
		exit 1
	fi
done
if git rev-parse --quiet --verify MERGE_HEAD >/dev/null; then
	git commit --quiet --no-edit >&2
elif ! git diff --cached --quiet; then
	git commit --quiet --message "$message" >&2
fi
if ! git merge --quiet --no-edit --ff --no-overwrite-ignore "$main" >&2; then
	git diff --cached --name-only --diff-filter=U | grep .
	exit
fi
echo
git rev-parse HEAD`

// Merge brings the worktree's changes into the main checkout, committing loose ones with message.
// The branches meet in the worktree, and the checkout only ever moves forward to the result, so a
// conflict never reaches the user's files. Once the conflicts are resolved, Merge goes on.
func (r *Repo) Merge(ctx context.Context, tree Tree, message string) (conflicts []string, err error) {
	r.changing.Lock()
	defer r.changing.Unlock()
	head, err := r.head(ctx)
	if err != nil {
		return nil, err
	}
	output, err := r.mergeInside(ctx, tree, head, message)
	if err != nil {
		return nil, fmt.Errorf("cannot merge in worktree %s: %w", tree.Name, err)
	}
	commit, merged := strings.CutPrefix(output, "\n")
	if !merged {
		return strings.Split(strings.TrimSpace(output), "\n"), nil
	}
	if err := r.checkSaved(ctx, strings.TrimSpace(commit)); err != nil {
		return nil, err
	}
	if _, err := r.git(ctx, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--end-of-options", strings.TrimSpace(commit)); err != nil {
		return nil, fmt.Errorf("your checkout is unchanged; commit or stash your own changes, and merge again. %w", err)
	}
	return nil, nil
}

func (r *Repo) mergeInside(ctx context.Context, tree Tree, head, message string) (output string, err error) {
	env, err := r.envFiles(ctx, tree, head)
	if err = cmp.Or(err, env.doubt); err != nil {
		return "", err
	}
	if len(env.renamed) > 0 { // in a sandbox of its own, so that the next one finds them tracked and hides none
		if _, err := r.inside(ctx, tree, stageScript+`settle "$@"`, env.renamed...); err != nil {
			return "", err
		}
	}
	return r.inside(ctx, tree, mergeScript, slices.Concat([]string{head, message}, env.untracked, env.renamed)...)
}

// checkSaved fails if moving the checkout to commit would change a file that is unsaved in an editor.
func (r *Repo) checkSaved(ctx context.Context, commit string) error {
	changed, err := r.git(ctx, "diff-tree", "-r", "-z", "--name-only", "--end-of-options", "HEAD", commit)
	if err != nil {
		return err
	}
	var paths []string
	for name := range strings.SplitSeq(changed, "\x00") {
		paths = append(paths, filepath.Join(r.cfg.Root, name))
	}
	return unsaved.In(r.cfg.Dirs.Data).Check(paths...)
}
