package mentions

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

const (
	maxMentions = 200
	maxBytes    = 1 << 20 // of all that one message attaches
	// Neither setting of a repository may choose a program to show changes with.
	plainDiff = " --no-ext-diff --no-textconv --no-color"
)

var (
	commit    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{7,40}$`) })
	lineRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+)#L?([1-9]\d{0,8})(?:-L?(\d{1,9}))?$`) })
)

// Resolver fetches what is mentioned with the model's own tools, so the sandbox and the user's
// rules decide what can be had.
type Resolver struct {
	Workspace *workspace.Dir
	Root      string
	Call      func(ctx context.Context, name string, args map[string]any) tool.Outcome
	Subagents []string
	Warn      func(string)
	Editor    Editor
	// Problems, if set, lists the workspace's problems when no editor has.
	Problems func(context.Context) (string, error)
}

// Resolve returns a result for each mention in text. An @ before a word that names nothing, such as
// a decorator or a package's scope, is just text.
func (r Resolver) Resolve(ctx context.Context, text string) (results []tool.Result) {
	size := 0
	for i, target := range find(text) {
		if i == maxMentions || size > maxBytes {
			r.Warn(fmt.Sprintf("@%s and the mentions after it are not attached: a message can have %d, of %d KiB in all", target, maxMentions, maxBytes>>10))
			break
		}
		result, err := r.resolve(ctx, target)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			cause, _, _ := strings.Cut(strings.TrimSpace(err.Error()), ". ") // the rest is advice for the model
			cause, _, _ = strings.Cut(cause, "\n")
			r.Warn(fmt.Sprintf("@%s is not attached: %.500s", target, cause))
			result = tool.Result{Text: "It could not be attached: " + err.Error()}
		}
		if result.Text != "" {
			result.Title, result.Text = target, fmt.Sprintf("<mention of=%q>\n%s\n</mention>", target, strings.TrimRight(result.Text, "\n"))
			results, size = append(results, result), size+len(result.Text)
		}
	}
	return results
}

func (r Resolver) resolve(ctx context.Context, target string) (tool.Result, error) {
	switch {
	case strings.HasPrefix(target, "https://"), strings.HasPrefix(target, "http://"):
		return r.call(ctx, "webfetch", map[string]any{"url": target})
	case target == "git-changes":
		return r.shell(ctx, "git status --short && if git rev-parse -q --verify HEAD >/dev/null; then git diff"+plainDiff+" HEAD; else git diff"+plainDiff+" --cached; fi")
	}
	args, err := r.locate(target)
	switch {
	case err == nil:
		return r.call(ctx, "read", args)
	case slices.Contains(r.Subagents, target):
		return tool.Result{Text: "The user wants this handed to that subagent, with the task tool."}, nil
	case commit().MatchString(target):
		return r.shell(ctx, "git show --stat --patch"+plainDiff+" "+target+" --")
	case target == "terminal":
		return asResult(r.Editor.terminal())
	case target == "problems" && r.Editor.hasProblems():
		return asResult(r.Editor.problems())
	case target == "problems" && r.Problems != nil:
		return asResult(r.Problems(ctx))
	case target == "problems":
		return tool.Result{}, errors.New("only an editor knows that; paste the text instead")
	case errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(target[:1], "/.~") && (!strings.Contains(target, "/") || filepath.Ext(target) == ""):
		return tool.Result{}, nil
	}
	return tool.Result{}, err
}

func asResult(text string, err error) (tool.Result, error) { return tool.Result{Text: text}, err }

// locate returns the arguments with which the read tool shows target.
func (r Resolver) locate(target string) (map[string]any, error) {
	args := map[string]any{}
	if match := lineRange().FindStringSubmatch(target); match != nil {
		first, _ := strconv.Atoi(match[2])
		last, _ := strconv.Atoi(match[3]) // 0 for one line
		target, args["offset"], args["limit"] = match[1], first, max(last-first+1, 1)
	}
	// Kilo 5 starts a path in the project with a slash.
	candidates := []string{r.Workspace.Abs(target), filepath.Join(r.Root, target)}
	if target[0] == '/' {
		candidates = []string{r.Workspace.Abs("." + target), candidates[1], target}
	}
	var first error
	for _, path := range slices.Compact(candidates) {
		file, err := r.Workspace.Open(path)
		if err == nil {
			args["filePath"] = path
			return args, file.Close()
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

func (r Resolver) shell(ctx context.Context, line string) (tool.Result, error) {
	return r.call(ctx, "bash", map[string]any{"command": line})
}

func (r Resolver) call(ctx context.Context, name string, args map[string]any) (tool.Result, error) {
	outcome := r.Call(ctx, name, args)
	if !outcome.Succeeded() {
		return tool.Result{}, errors.New(outcome.Text)
	}
	return outcome.Result, nil
}
