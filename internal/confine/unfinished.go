package confine

import (
	"errors"
	"fmt"

	"kilogo/internal/config"
	"kilogo/internal/confine/guard"
)

// finishChecks takes back what commands left in protected files when kilogo was killed. It comes
// before the survey, which would take those files for the user's.
func (s *Sandbox) finishChecks() error {
	for {
		owed := guard.ClaimUnfinished(Store(s.cfg))
		if owed == nil {
			return nil
		}
		if owed.Err != nil {
			s.notify("kilogo was killed here while a command ran, and cannot check what that left: %v. Look through the files that `kilogo sandbox status` lists as protected", owed.Err)
		} else if err := s.finishCheck(owed); err != nil {
			owed.Postpone()
			return err
		}
		owed.Done()
	}
}

// finishCheck starts a sandbox of its own for git, which tells a checkout from a planted file.
func (s *Sandbox) finishCheck(owed *guard.Unfinished) error {
	cfg := *s.cfg
	cfg.Sandbox = config.Sandbox{Enabled: true, Network: config.NetworkDeny}
	checker := Start(Options{Config: &cfg, Session: s.opts.Session, ReadOnly: true, Direct: true, resume: owed})
	if err := checker.Ready(); err != nil {
		return errors.Join(err, checker.Close())
	}
	findings := checker.guard.Check(guard.Command, checker.runGit)
	if len(findings.Held) > 0 {
		s.notify("kilogo was killed here while a command ran, so a later change to a protected file cannot be told from that command's")
	}
	checker.opts.Notify = s.opts.Notify // not before: this sandbox has its own notices of the start
	checker.apply(findings)
	if err := checker.Close(); err != nil {
		return fmt.Errorf("the sandbox cannot start: %w", err)
	}
	return nil
}
