package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"kilogo/internal/confine/guard"
	"kilogo/internal/confine/record"
	"kilogo/internal/sandbox"
)

// Spawn starts a command. Call AfterCommand when it has ended.
func (s *Sandbox) Spawn(cmd sandbox.Command) (process sandbox.Process, err error) {
	err = s.act(func() error {
		if err := s.begin(); err != nil {
			return err
		}
		s.quiet, s.busy = false, true
		cmd.Env = slices.Concat(s.proxyEnv, cmd.Env)
		if process, err = s.box.Spawn(cmd); err != nil { // no AfterCommand follows
			s.busy = false
			s.checkCommands()
		}
		return err
	})
	return process, err
}

// begin makes sure that a check follows, even if kilogo is killed.
func (s *Sandbox) begin() error {
	if s.guard == nil || s.opts.ReadOnly {
		return nil
	}
	return s.guard.Begin()
}

// AfterCommand takes back what commands did to protected files, and returns notes for the model on
// that and on what the sandbox refused. output may be just the end of what the command wrote.
func (s *Sandbox) AfterCommand(dir, output string, _ int) []string {
	if s.Ready() != nil || s.guard == nil {
		return nil
	}
	s.turn.Lock()
	s.busy = false
	s.checkCommands()
	s.turn.Unlock()
	blocked := s.blockedPaths(dir, output)
	s.mu.Lock()
	defer s.mu.Unlock()
	notes := s.notes
	s.notes = nil
	return append(notes, blocked...)
}

// Open implements sandbox.Files.
func (s *Sandbox) Open(path string) (*os.File, error) {
	if err := s.act(func() error { return nil }); err != nil {
		return nil, err
	}
	return s.box.Open(path)
}

// Resolve implements sandbox.Files.
func (s *Sandbox) Resolve(path string) (string, error) {
	if err := s.Ready(); err != nil {
		return "", err
	}
	return s.box.Resolve(path)
}

// WriteFile implements sandbox.Files.
func (s *Sandbox) WriteFile(path string, data []byte) error {
	return s.change(func() error { return s.box.WriteFile(path, data) }, path)
}

// Rename implements sandbox.Files.
func (s *Sandbox) Rename(from, to string) error {
	return s.change(func() error { return s.box.Rename(from, to) }, from, to)
}

// Remove implements sandbox.Files.
func (s *Sandbox) Remove(path string) error {
	return s.change(func() error { return s.box.Remove(path) }, path)
}

// change makes a file tool's change to paths. It refuses what the guard would take back, and what
// would vanish with the private home while the model takes it for the user's file.
func (s *Sandbox) change(do func() error, paths ...string) error {
	return s.act(func() error {
		if s.guard == nil {
			return do()
		}
		for _, path := range paths {
			resolved, err := s.box.Resolve(path)
			if err != nil {
				return err
			}
			if _, ruled := s.ruleFor(resolved); s.guard.Protects(resolved) || !ruled && !s.isTemporary(resolved) {
				return &fs.PathError{Op: "write", Path: path, Err: fs.ErrPermission}
			}
		}
		err := do()
		if !s.quiet {
			s.guard.Own(paths...)
			return err
		}
		// Harmless files can add up to a repository.
		if notes := s.apply(s.guard.Check(guard.Command, s.runGit)); len(notes) > 0 {
			return errors.Join(err, errors.New(strings.Join(notes, "\n")))
		}
		return err
	})
}

// act runs something on the model's behalf, once what the user has changed has been taken in.
func (s *Sandbox) act(do func() error) error {
	if err := s.Ready(); err != nil {
		return err
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.guard != nil {
		var findings guard.Findings
		if s.quiet {
			findings = s.guard.Check(guard.User, nil)
		} else {
			findings = s.guard.Glance()
		}
		s.unhidden = append(s.unhidden, findings.Rules...)
	}
	if len(s.unhidden) > 0 {
		if err := errors.Join(s.writeExcludes(), s.extend(s.unhidden...)); err != nil {
			return fmt.Errorf("the sandbox cannot hide %s: %w", s.unhidden[0].Path, err)
		}
		s.unhidden = nil
	}
	return do()
}

// checkCommands has the guard look at what commands may have done.
func (s *Sandbox) checkCommands() {
	s.checkWith(func() guard.Findings { return s.guard.Check(guard.Command, s.runGit) })
}

func (s *Sandbox) checkWith(check func() guard.Findings) {
	if s.guard == nil || s.quiet {
		return
	}
	// Asked first: a process that is gone by then has made its last change before the check.
	s.quiet = s.box.Idle()
	if s.opts.ReadOnly {
		check = func() guard.Findings { return s.guard.Check(guard.User, nil) }
	}
	s.note(s.apply(check())...)
	if s.quiet {
		s.guard.End()
	} else if s.patrol == nil {
		s.patrol = time.AfterFunc(time.Second, s.checkLeftovers)
	}
}

// checkLeftovers keeps checking while a process outlives its command: the next may be hours away.
func (s *Sandbox) checkLeftovers() {
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.patrol = nil; !s.busy {
		s.checkWith(func() guard.Findings { return s.guard.Patrol(s.runGit) })
	}
}

// Idle reports whether no process of any command is alive.
func (s *Sandbox) Idle() bool { return s.Ready() != nil || s.box.Idle() }

// OnHeld has fn called with each path at which the guard takes a change back. Nil ends that.
func (s *Sandbox) OnHeld(fn func(path string)) {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.onHeld = fn
}

// apply tells the user of the guard's findings, and returns the notes for the model.
func (s *Sandbox) apply(findings guard.Findings) (notes []string) {
	s.unhidden = append(s.unhidden, findings.Rules...)
	for _, held := range findings.Held {
		kept := "Review it with `kilogo sandbox held`, and apply it with `kilogo sandbox approve " + held.ID() + "`"
		if held.RenamedTo != "" {
			kept = "The file is now " + held.RenamedTo
		}
		if s.onHeld != nil {
			s.onHeld(held.Path)
		}
		s.record(record.Held, held.Path, held.ID())
		s.notify("%s is protected, and was changed while a command ran; the sandbox took the change back. %s", held.Path, kept)
		notes = append(notes, fmt.Sprintf("Sandbox policy took back the change to %s, and kept it for the user's review: %s. %s",
			held.Path, whyProtected, s.howToAsk(Write, held.Path)))
	}
	for _, err := range findings.Failed {
		s.notify("%v; look at that file before you run git or open an editor there", err)
		notes = append(notes, fmt.Sprintf("Sandbox policy forbids this, but %v. Tell the user.", err))
	}
	return notes
}

// note queues notes for the model.
func (s *Sandbox) note(notes ...string) {
	const maxNotes = 10
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, note := range notes {
		if len(s.notes) == maxNotes {
			note = "The sandbox refused or took back more than is listed here."
		}
		if len(s.notes) <= maxNotes && !slices.Contains(s.notes, note) {
			s.notes = append(s.notes, note)
		}
	}
}
