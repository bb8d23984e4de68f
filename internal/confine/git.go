package confine

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kilogo/internal/confine/gitrepo"
	"kilogo/internal/confine/host"
	"kilogo/internal/programs"
	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// gitView is what the sandbox knows of git.
type gitView struct {
	repo    *gitrepo.Repo // nil if the workspace is none
	outside []string      // its folders, if they are not in the workspace
	user    gitrepo.User
	home    string
}

func (s *Sandbox) findGit() {
	repo := gitrepo.Open(s.places.workspace)
	s.git = gitView{repo: repo, home: s.cfg.Dirs.Home, user: gitrepo.LoadUser(s.cfg.Dirs.Home, s.cfg.Getenv, repo)}
	if repo == nil || subtree.Has(repo.Top, repo.Common) {
		return
	}
	if !repo.Vouched() && !s.machine().Writable.Has(repo.Common) {
		s.notify("git will not work in the sandbox: .git points to %s, which does not point back; if that is this project's repository, pass --allow-write with it", repo.Common)
		return
	}
	s.git.outside = []string{repo.Common}
}

// rules shows the hooks that the user runs in every repository.
func (g gitView) rules(machine host.Machine) []sandbox.Rule {
	return machine.Shows(gitrepo.Expand(g.user.Get("core.hookspath"), "", g.home))
}

// gitConfig returns the global configuration of git in the sandbox.
func (s *Sandbox) gitConfig() []byte {
	config := s.git.user.Portable()
	for i, setting := range config {
		if setting.Key() == "core.hookspath" && strings.HasPrefix(setting.Value, "~/") {
			config[i].Value = gitrepo.Expand(setting.Value, "", s.git.home)
		}
	}
	support := func(name string) string { return filepath.Join(s.scratch.support(), name) }
	config = append(config,
		gitrepo.Setting{Section: "core", Name: "excludesfile", Value: support("ignore")},
		gitrepo.Setting{Section: "core", Name: "attributesfile", Value: support("attributes")})
	if !s.sharesNetwork() && s.program != "" {
		config = append(config, gitrepo.Setting{Section: "core", Name: "sshcommand", Value: sshCommand(s.program)})
	}
	// The test of a repository's owner keeps its hooks from running with the user's rights. Here they have none.
	config = append(config, gitrepo.Setting{Section: "safe", Name: "directory", Value: "*"})
	// Housekeeping in the background would be killed half-way. These parts of it would fail on the
	// records of other worktrees.
	config = append(config,
		gitrepo.Setting{Section: "maintenance", Name: "auto", Value: "false"},
		gitrepo.Setting{Section: "gc", Name: "auto", Value: "0"},
		gitrepo.Setting{Section: "gc", Name: "worktreepruneexpire", Value: "never"},
		gitrepo.Setting{Section: "gc", Name: "reflogexpire", Value: "never"},
		gitrepo.Setting{Section: "gc", Name: "reflogexpireunreachable", Value: "never"})
	if s.git.repo != nil {
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
		config = append(config, gitrepo.Setting{Section: "includeif", Subsection: "gitdir:" + literal(s.git.repo.GitDir), Name: "path", Value: support("project")})
	}
	return config.Format()
}

// sshCommand sends ssh through the proxy. It takes its files from HOME, not from the account's
// folder, and skips the system's settings, whose owner it would not recognize in a user namespace.
func sshCommand(program string) string {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	connect := quote(strings.ReplaceAll(program, "%", "%%")) + " sandbox connect %h %p"
	return `ssh -F "$([ -r ~/.ssh/config ] && echo ~/.ssh/config || echo /dev/null)" -o UserKnownHostsFile="$HOME/.ssh/known_hosts" -o ProxyCommand=` + quote(connect)
}

func (s *Sandbox) writeGitFiles() error {
	files := map[string][]byte{"attributes": s.git.user.Attributes()}
	if repo := s.git.repo; repo != nil {
		// With these, checking out a remote branch or a submodule needs no change to .git/config.
		files["project"] = append(repo.SubmoduleURLs(), gitrepo.Setting{Section: "branch", Name: "autosetupmerge", Value: "false"}).Format()
	}
	return errors.Join(seed(s.scratch.support(), files), s.writeExcludes())
}

func (s *Sandbox) writeExcludes() error {
	return os.WriteFile(filepath.Join(s.scratch.support(), "ignore"), slices.Concat(s.git.user.Ignores(), []byte("\n"), s.guard.Excludes()), 0o600)
}

// Git runs the user's own git in dir, confined, and returns its output.
func (s *Sandbox) Git(dir string, input []byte, args ...string) (output []byte, err error) {
	err = s.act(func() error {
		if err := s.begin(); err != nil {
			return err
		}
		s.quiet = false
		defer s.checkCommands()
		var env []string
		// A hook of `git commit -a` learns from this what is being committed.
		if index := s.cfg.Getenv("GIT_INDEX_FILE"); index != "" {
			env = append(env, "GIT_INDEX_FILE="+index)
		}
		output, err = s.runGitWith(env, dir, input, args)
		return err
	})
	return output, err
}

// runGit is a guard.Git. Nothing that a command can set may change its answer.
func (s *Sandbox) runGit(dir string, input []byte, args ...string) ([]byte, error) {
	return s.runGitWith(nil, dir, input, args)
}

func (s *Sandbox) runGitWith(env []string, dir string, input []byte, args []string) ([]byte, error) {
	const patience, maxOutput = 10 * time.Second, 16 << 20
	program, err := s.cfg.Outside().Find(programs.Git())
	if err != nil {
		return nil, err
	}
	inRead, inWrite, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer inWrite.Close()
	outRead, outWrite, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, inRead.Close())
	}
	defer outRead.Close()
	process, err := s.box.Spawn(sandbox.Command{
		Argv: append([]string{subtree.Real(program), "--no-replace-objects", "--literal-pathspecs", "-c", "safe.directory=*", "-c", "core.commitGraph=false"}, args...),
		Dir:  dir, Env: append(env, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_GRAFT_FILE=/dev/null/none", "GIT_NO_LAZY_FETCH=1"),
		Stdin: inRead, Stdout: outWrite,
	})
	if err := errors.Join(err, inRead.Close(), outWrite.Close()); err != nil {
		return nil, err
	}
	killer := time.AfterFunc(patience, func() { _ = process.Kill() })
	defer killer.Stop()
	_ = outRead.SetReadDeadline(time.Now().Add(patience)) // another process may hold the pipe open
	go func() {
		_, _ = inWrite.Write(input) // git fails if it lacks some
		inWrite.Close()
	}()
	output, readErr := io.ReadAll(io.LimitReader(outRead, maxOutput+1))
	outRead.Close() // which ends a git that has more to write
	code, err := process.Wait()
	switch {
	case len(output) > maxOutput:
		return nil, fmt.Errorf("git's answer is over %d MiB; run git yourself for that", maxOutput>>20)
	case errors.Is(readErr, os.ErrDeadlineExceeded) || !killer.Stop():
		return nil, fmt.Errorf("git did not answer within %v; see whether `git status` is slow here", patience)
	case code != 0:
		err = fmt.Errorf("git ended with code %d", code)
	}
	return output, errors.Join(err, readErr)
}
