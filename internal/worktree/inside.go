package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kilogo/internal/clip"
	"kilogo/internal/confine"
	"kilogo/internal/ignore"
	"kilogo/internal/sandbox"
)

const (
	scriptTimeout = 5 * time.Minute
	maxOutput     = 64 << 20
	maxScript     = 100 << 10 // it travels as an argument, which Linux holds to 128 KiB
)

// inside runs a shell script in the worktree's sandbox, with args as $1 and on.
func (r *Repo) inside(ctx context.Context, tree Tree, script string, args ...string) (output string, err error) {
	cfg, err := r.load(tree.Root)
	if err != nil {
		return "", err
	}
	box := confine.Start(confine.Options{Config: cfg, Session: "worktree-" + tree.Name})
	defer func() { err = errors.Join(err, box.Close()) }()
	var streams [2]struct {
		read, write *os.File
		text        chan string
	}
	for i := range streams {
		stream := &streams[i]
		if stream.read, stream.write, err = os.Pipe(); err != nil {
			return "", err
		}
		defer stream.read.Close()
		stream.text = make(chan string, 1)
		go func() {
			text, _ := io.ReadAll(io.LimitReader(stream.read, maxOutput))
			_, _ = io.Copy(io.Discard, stream.read)
			stream.text <- string(text)
		}()
	}
	process, err := box.Spawn(sandbox.Command{
		Argv: append([]string{"sh", "-ec", script, "sh"}, args...), Dir: tree.Root, Stdout: streams[0].write, Stderr: streams[1].write,
		// If the worktree has lost its .git file, git must not take a repository above it for its own.
		Env: []string{"WORKTREE_PATH=" + tree.Root, "REPO_PATH=" + r.cfg.Root, "GIT_CEILING_DIRECTORIES=" + r.Folder()},
	})
	if err = errors.Join(err, streams[0].write.Close(), streams[1].write.Close()); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, scriptTimeout, fmt.Errorf("it did not end within %s", scriptTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	code, err := process.Wait()
	err = errors.Join(err, process.Kill(), context.Cause(ctx))
	output, complaint := <-streams[0].text, <-streams[1].text
	if err == nil && code != 0 {
		notes := box.AfterCommand(cfg.Root, complaint, code)
		err = fmt.Errorf("exit code %d: %s", code, strings.TrimSpace(complaint[max(0, len(complaint)-2000):]+"\n"+strings.Join(notes, "\n")))
	}
	if err == nil && len(output) == maxOutput {
		err = fmt.Errorf("the output is over %d MiB; look at it with git in %s", maxOutput>>20, tree.Root)
	}
	return output, err
}

// Prepare copies the checkout's .env files, and runs its setup script in the sandbox. After a
// failure the worktree is still there.
func (r *Repo) Prepare(ctx context.Context, tree Tree) error {
	checkout, err := os.OpenRoot(r.cfg.Root)
	if err != nil {
		return err
	}
	defer checkout.Close()
	if err := copyEnvFiles(checkout, tree); err != nil {
		return err
	}
	for _, name := range []string{".kilo/setup-script", ".kilo/setup-script.sh", ".kilocode/setup-script"} {
		if _, err := checkout.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		// The script need not be committed, so it is handed over, and not looked for in the worktree.
		script, err := r.cfg.ReadForModel(filepath.Join(r.cfg.Root, name))
		if err == nil {
			err = r.runSetup(ctx, tree, script)
		}
		if err != nil {
			return fmt.Errorf("%s failed, and the worktree is kept as it is: %w", name, err)
		}
		return nil
	}
	return nil
}

func (r *Repo) runSetup(ctx context.Context, tree Tree, saved []byte) error {
	script, isText := clip.Text(saved)
	switch {
	case len(script) > maxScript:
		return fmt.Errorf("it is larger than %d KiB; have it call a committed script", maxScript>>10)
	case !isText:
		return errors.New("it is not text; save it as UTF-8")
	}
	_, err := r.inside(ctx, tree, `file=$(mktemp); printf %s "$1" > "$file"; chmod +x "$file"; "$file" >&2`, clip.UnixLines(script))
	return err
}

func copyEnvFiles(checkout *os.Root, tree Tree) error {
	entries, err := fs.ReadDir(checkout.FS(), ".")
	for _, entry := range entries {
		target := filepath.Join(tree.Root, entry.Name())
		if _, taken := os.Lstat(target); taken == nil || !entry.Type().IsRegular() || !ignore.EnvFile(entry.Name()) {
			continue
		}
		content, readErr := checkout.ReadFile(entry.Name())
		if err = errors.Join(err, readErr); readErr == nil {
			err = errors.Join(err, os.WriteFile(target, content, 0o600))
		}
	}
	return err
}
