package worktree

import (
	"context"
	"fmt"
	"strings"

	"kilogo/internal/api"
)

// changesScript stages everything in an index of its own, so that new files count and the
// worktree's index stays as it is.
const changesScript = `
base=$(git merge-base "$1" HEAD)
index=$(git rev-parse --git-path index)
export GIT_INDEX_FILE="$(mktemp -d)/index"
cp -p "$index" "$GIT_INDEX_FILE"
git add --all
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
	output, err := r.inside(ctx, tree, changesScript, head)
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
const mergeScript = `
git() { command git -c core.hooksPath=/dev/null -c commit.gpgSign=false "$@"; }
git var GIT_COMMITTER_IDENT >/dev/null
marked=$(git -c core.quotePath=false diff --name-only --diff-filter=U | while IFS= read -r file; do
	if [ ! -e "$file" ] || grep -qE '^(<<<<<<<|>>>>>>>) ' "./$file" || ! grep -qI . "./$file" || [ "$(git ls-files -u -- "$file" | cut -f1 | grep -c ' [23]$')" != 2 ]; then echo "$file"; fi
done)
if [ -n "$marked" ]; then echo "$marked"; exit; fi
git add --all
if git rev-parse --quiet --verify MERGE_HEAD >/dev/null; then
	git commit --quiet --no-edit >&2
elif ! git diff --cached --quiet; then
	git commit --quiet --message "$2" >&2
fi
if ! git merge --quiet --no-edit --ff "$1" >&2; then
	git -c core.quotePath=false diff --name-only --diff-filter=U | grep .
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
	output, err := r.inside(ctx, tree, mergeScript, head, message)
	if err != nil {
		return nil, fmt.Errorf("cannot merge in worktree %s: %w", tree.Name, err)
	}
	commit, merged := strings.CutPrefix(output, "\n")
	if !merged {
		return strings.Split(strings.TrimSpace(output), "\n"), nil
	}
	if _, err := r.git(ctx, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--end-of-options", strings.TrimSpace(commit)); err != nil {
		return nil, fmt.Errorf("your checkout is unchanged; commit or stash your own changes, and merge again. %w", err)
	}
	return nil, nil
}
