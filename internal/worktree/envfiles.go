package worktree

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/ignore"
)

// envStatusScript goes by the user's ignore file, whose text is $1. The sandbox's also names what it hides.
const envStatusScript = `
ignores=$(mktemp)
printf %s "$1" > "$ignores"
git --no-optional-locks -c core.excludesFile="$ignores" status --porcelain -z --no-renames --untracked-files=all --ignored=matching -- ':(icase)*.env*'`

// deletedScript prints the files that a merge would delete. Halfway through one, the main branch's own
// deletions do not count.
const deletedScript = stageScript + `
base=$(git merge-base "$1" HEAD $(git rev-parse --quiet --verify MERGE_HEAD))
shift
rehearse "$@"
git diff-index --cached -z --find-renames --diff-filter=D "$base"`

// envFiles are the .env files that a worktree's last commit lacks, as entries for stageScript.
type envFiles struct {
	untracked []string // ",,NAME"
	renamed   []string // "MODE,ID,NAME": git has the content already, under a name that is gone
	doubt     error    // set if one of the untracked may be a tracked one, renamed and changed
}

// envFile is a file of a commit, or a new one.
type envFile struct {
	name, mode, id string
	ignored        bool
}

func (r *Repo) envFiles(ctx context.Context, tree Tree, head string) (env envFiles, err error) {
	user := gitrepo.LoadUser(r.cfg.Dirs.Home, r.cfg.Getenv, gitrepo.Open(r.cfg.Root))
	status, err := r.inside(ctx, tree, envStatusScript, string(user.Ignores()))
	var fresh []envFile
	for entry := range strings.SplitSeq(status, "\x00") {
		if kind, name := splitStatus(entry); strings.ContainsAny(kind, "A?!") && isEnvFile(tree, name) {
			if env.untracked = append(env.untracked, ",,"+name); !r.inCheckoutToo(tree, name) {
				fresh = append(fresh, envFile{name: name, ignored: kind == "!! "})
			}
		}
	}
	if err != nil || len(fresh) == 0 {
		return env, err
	}
	deleted, err := r.deletedEnvFiles(ctx, tree, head, env.untracked)
	var unmatched []string
	for _, file := range fresh {
		content, ok := readSmall(filepath.Join(tree.Root, file.name))
		i := slices.IndexFunc(deleted, func(old envFile) bool { return gitrepo.BlobHolds(old.id, content) })
		if !ok || i < 0 || file.ignored { // a name is ignored so that it can take secrets later
			unmatched = append(unmatched, file.name)
			continue
		}
		env.renamed = append(env.renamed, deleted[i].mode+","+deleted[i].id+","+file.name)
		deleted = slices.Delete(deleted, i, i+1)
	}
	if len(deleted) > 0 && len(unmatched) > 0 {
		env.doubt = fmt.Errorf("%s is gone and may have been renamed, but a merge takes no .env file that is ignored or has new content: %s. "+
			"In %s, commit each with `git add -f` and `git commit` if it holds no secret, or else move it out; then merge again",
			deleted[0].name, strings.Join(unmatched, ", "), tree.Root)
	}
	return env, err
}

func (r *Repo) deletedEnvFiles(ctx context.Context, tree Tree, head string, untracked []string) (deleted []envFile, err error) {
	output, err := r.inside(ctx, tree, deletedScript, append([]string{head}, untracked...)...)
	for records := strings.Split(output, "\x00"); len(records) > 1; records = records[2:] {
		fields, name := strings.Fields(strings.TrimPrefix(records[0], ":")), records[1]
		// One that is still there was only taken out of the index.
		if len(fields) > 2 && ignore.EnvFile(path.Base(name)) && !isEnvFile(tree, name) {
			deleted = append(deleted, envFile{name: name, mode: fields[0], id: fields[2]})
		}
	}
	return deleted, err
}

func isEnvFile(tree Tree, name string) bool {
	if !ignore.EnvFile(path.Base(name)) {
		return false
	}
	info, err := os.Lstat(filepath.Join(tree.Root, name))
	return err == nil && info.Mode().IsRegular()
}
