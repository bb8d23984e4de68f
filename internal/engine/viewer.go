package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"kilogo/internal/api"
	"kilogo/internal/clip"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/policy"
	"kilogo/internal/search"
	"kilogo/internal/workspace"
)

const (
	maxViewedBytes = 16 << 20
	maxChanges     = 5000
)

// lookout is the workspace as the default agent sees it, outside any session.
type lookout struct {
	*workspace.Dir
	cfg   *config.Config
	box   *confine.Sandbox
	rules *policy.Policy
}

func (e *Engine) look(inspect func(lookout) error) error {
	current := e.view.Load()
	cfg := current.cfg
	box := confine.Start(confine.Options{Config: cfg, ReadOnly: true})
	err := box.Ready()
	if err == nil {
		rules := (&turn{live: &live{engine: e}, view: current}).policy(cfg.DefaultAgent, nil, box.Resolve)
		err = inspect(lookout{cfg: cfg, box: box, rules: rules, Dir: workspace.New(workspace.Options{
			Root: cfg.Root, Dir: cfg.Dir, Home: cfg.Dirs.Home, Shell: cfg.Shell, Sandbox: box, Readable: rules.Readable, Hides: box.Hides,
			Excludes: func() ([]byte, error) { return gitrepo.Excludes(cfg.Root, cfg.Dirs.Home, cfg.Getenv) },
		})})
	}
	return errors.Join(err, box.Close())
}

// open refuses what is outside the workspace, and files that an agent would have to ask for.
func (l lookout) open(path string) (*workspace.File, error) {
	refusal := api.Errorf(fs.ErrPermission, "%s is outside the workspace, or kept from agents", path)
	if !l.cfg.InProject(l.Abs(path)) {
		return nil, refusal
	}
	file, err := l.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, err
	case err != nil:
		return nil, refusal
	case !l.cfg.InProject(file.Path) || !file.IsDir && !l.rules.Readable(file.Path):
		return nil, errors.Join(refusal, file.Close())
	}
	return file, nil
}

func (l lookout) read(path string) ([]byte, error) {
	file, err := l.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.IsDir || file.Size > maxViewedBytes {
		return nil, api.Errorf(fs.ErrInvalid, "%s is not a file of up to %d MiB", path, maxViewedBytes>>20)
	}
	return io.ReadAll(io.LimitReader(file, maxViewedBytes))
}

// List implements api.Viewer.
func (e *Engine) List(path string) (names []string, err error) {
	err = e.look(func(l lookout) error {
		folder, err := l.open(path)
		if err != nil {
			return err
		}
		defer folder.Close()
		if !folder.IsDir {
			return api.Errorf(fs.ErrInvalid, "%s is not a folder", path)
		}
		names, err = folder.List()
		return err
	})
	return names, err
}

// Read implements api.Viewer.
func (e *Engine) Read(path string) (data []byte, err error) {
	err = e.look(func(l lookout) error {
		data, err = l.read(path)
		return err
	})
	return []byte(e.masker.Mask(string(data))), err
}

// Grep implements api.Viewer.
func (e *Engine) Grep(ctx context.Context, pattern string, limit int) (found []api.Match, err error) {
	compiled, err := search.Compile(pattern, false, false)
	if err != nil {
		return nil, api.Errorf(fs.ErrInvalid, "%w", err)
	}
	err = e.look(func(l lookout) error {
		top, err := l.Open(".")
		if err != nil {
			return err
		}
		defer top.Close()
		_, err = top.Tree().Grep(ctx, search.Query{Pattern: compiled, Limit: limit}, func(path string, matches []search.Match) bool {
			if file, shown := top.OpenFound(path); shown {
				file.Close()
				for _, match := range matches[:min(len(matches), limit-len(found))] {
					found = append(found, api.Match{File: l.Name(path), Line: match.Line, Text: match.Text})
				}
			}
			return len(found) < limit
		})
		return err
	})
	return found, err
}

func (e *Engine) inRepository(inspect func(lookout) error) error {
	if _, err := os.Lstat(filepath.Join(e.view.Load().cfg.Root, ".git")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return e.look(inspect)
}

// git returns git with every program switched off that the repository could have it run, for the
// user who has no sandbox.
func (l lookout) git() (func(args ...string) ([]byte, error), error) {
	options := []string{"--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "diff.autoRefreshIndex=false"}
	git := func(args ...string) ([]byte, error) {
		return l.box.Git(l.cfg.Root, nil, slices.Concat(options, args)...)
	}
	keys, err := git("config", "-z", "--name-only", "--list")
	if err != nil {
		return nil, fmt.Errorf("cannot read git's configuration: %w; see whether `git status` works here", err)
	}
	own := strings.Split(string(keys), "\x00")
	// This git reads no global file, and without these it takes every line of a converted file for changed.
	user := gitrepo.LoadUser(l.cfg.Dirs.Home, l.cfg.Getenv, gitrepo.Open(l.cfg.Root))
	for _, key := range []string{"core.autocrlf", "core.eol"} {
		if value := user.Get(key); value != "" && !slices.Contains(own, key) {
			options = append(options, "-c", key+"="+value)
		}
	}
	for _, key := range own {
		if !strings.HasPrefix(key, "filter.") {
			continue
		} else if strings.Contains(key, "=") {
			return nil, errors.New(`a filter in git's configuration has "=" in its name, so it cannot be switched off; rename it`)
		}
		options = append(options, "-c", key+"=")
	}
	return git, nil
}

// Branch implements api.Viewer.
func (e *Engine) Branch() (name string, err error) {
	err = e.inRepository(func(l lookout) error {
		output, err := l.box.Git(l.cfg.Root, nil, "branch", "--show-current")
		name = strings.TrimSpace(string(output))
		return err
	})
	return name, err
}

// Changes implements api.Viewer.
func (e *Engine) Changes() (diffs []api.FileDiff, err error) {
	err = e.inRepository(func(l lookout) error {
		git, err := l.git()
		if err != nil {
			return err
		}
		status, err := git("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules")
		if bytes.Count(status, []byte{0}) > maxChanges {
			return api.Errorf(fs.ErrInvalid, "more than %d files have changed; commit or ignore some", maxChanges)
		}
		untouched := l.untouchedInLFS(git)
		for entry := range strings.SplitSeq(string(status), "\x00") {
			if err != nil || len(entry) < len("XY f") {
				break
			} else if untouched(entry) {
				continue
			}
			var patch string
			if patch, err = l.patch(git, entry[3:], !strings.ContainsAny(entry[:2], "A?")); patch != "" {
				diffs = append(diffs, api.NewFileDiff(entry[3:], patch))
			}
		}
		return err
	})
	return diffs, err
}

// patch returns how a file differs from the last commit, or "" if it may not be shown or git sees no change.
func (l lookout) patch(git func(args ...string) ([]byte, error), name string, committed bool) (string, error) {
	path, heading := filepath.Join(l.cfg.Root, name), fmt.Sprintf("diff --git a/%s b/%[1]s\n", name)
	from, to := "a/"+name, "b/"+name
	after, err := l.read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && l.rules.Readable(path):
		to, heading = "/dev/null", heading+"deleted file mode 100644\n"
	case errors.Is(err, fs.ErrInvalid):
		return heading, nil
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	}
	var before []byte
	if !committed {
		from, heading = "/dev/null", heading+"new file mode 100644\n"
	} else if before, err = git("cat-file", "--filters", "HEAD:"+name); err != nil { // as a checkout would write it
		return "", fmt.Errorf("cannot read the committed %s: %w", name, err)
	}
	oldText, wasText := clip.Text(before)
	newText, isText := clip.Text(after)
	if !wasText || !isText {
		return fmt.Sprintf("%sBinary files %s and %s differ\n", heading, from, to), nil
	}
	// Only git knows which line endings it converts, by its settings, the attributes and the index.
	if crlf := []byte("\r\n"); committed && (bytes.Contains(before, crlf) || bytes.Contains(after, crlf)) {
		shown, err := git("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--text", "--unified=3", "--src-prefix=a/", "--dst-prefix=b/", "HEAD", "--", name)
		if patch, ok := clip.Text(shown); ok && err == nil {
			return patch, nil
		}
	}
	_, hunks, _ := bytes.Cut(diff.Diff(from, []byte(oldText), to, []byte(newText)), []byte("\n"))
	return heading + string(hunks), nil
}
