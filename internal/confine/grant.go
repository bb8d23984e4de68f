package confine

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"kilogo/internal/config"
	"kilogo/internal/confine/record"
	"kilogo/internal/egress"
	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// Kind is what a grant allows.
type Kind string

// The kinds of grant.
const (
	Read  Kind = "read"
	Write Kind = "write"
	Host  Kind = "host"
)

var (
	errManaged         = errors.New("an administrator's configuration fixes that setting")
	errEnclosesPrivate = errors.New("it holds kilogo's own settings or data; name a folder inside it")
)

// Normalize returns the target of a grant as the user should see it before deciding: a real path,
// or a host entry. It fails if that cannot be granted.
func (s *Sandbox) Normalize(kind Kind, target string) (string, error) {
	if err := s.Ready(); err != nil {
		return "", err
	}
	return s.normalize(kind, target)
}

func (s *Sandbox) normalize(kind Kind, target string) (string, error) {
	settings := s.cfg.Sandbox
	switch {
	case s.mode == sandbox.Off:
		return "", errors.New("the sandbox is off, so it has nothing to grant")
	case kind == Host && settings.Locked.AllowedHosts, kind == Read && settings.Locked.ReadablePaths, kind == Write && settings.Locked.WritablePaths:
		return "", errManaged
	case kind == Host && settings.Network == config.NetworkDeny:
		return "", errors.New(`sandbox.network is "deny"`)
	case kind == Host:
		host, err := egress.ParseHost(target)
		return host.String(), err
	case kind != Read && kind != Write:
		return "", fmt.Errorf("the kind of access is %q; use read, write or host", kind)
	case kind == Write && s.opts.ReadOnly:
		return "", errors.New("this agent is read-only")
	case target == "":
		return "", errors.New("name the file or folder")
	}
	if target == "~" || strings.HasPrefix(target, "~/") {
		target = s.cfg.Dirs.Home + target[1:]
	} else if !filepath.IsAbs(target) {
		target = filepath.Join(s.cfg.Dir, target)
	}
	path, err := s.checkPath(kind, s.onHost(filepath.Clean(target)))
	switch rule, shown := s.ruleFor(path); {
	case err != nil:
		return "", err
	case settings.Locked.ReadablePaths && (!shown || rule.Access == sandbox.Hide): // to write is also to read
		return "", errManaged
	case kind == Write && shown && rule.Access == sandbox.Read && s.guard.Protects(rule.Path):
		return rule.Path, nil // a hook can be added or replaced only with its folder
	}
	return path, nil
}

// checkPath returns the real form of a path that may be granted.
func (s *Sandbox) checkPath(kind Kind, path string) (string, error) {
	resolved, steered := s.machine().Writable.Resolve(path)
	inWorkspace := subtree.Has(s.places.workspace, resolved)
	switch {
	case steered && !inWorkspace:
		return "", fmt.Errorf("%s leads through a link that commands can change; name %s itself", path, resolved)
	case s.places.private.Has(resolved) && (!inWorkspace || !s.places.private.Has(s.places.workspace)):
		return "", fmt.Errorf("%s is part of kilogo's own settings or data", resolved)
	case subtree.Has(resolved, s.places.home):
		return "", fmt.Errorf("%s holds the whole home folder; name a folder inside it", resolved)
	case resolved == "/dev", subtree.Has("/proc", resolved), subtree.Has("/sys", resolved) && kind == Write:
		return "", fmt.Errorf("%s belongs to the kernel", resolved)
	case !exists(resolved) && (kind == Read || !s.guard.Protects(resolved)):
		return "", fmt.Errorf("%s does not exist; create it, or name the folder that is to hold it", resolved)
	}
	// One that is missing could be created.
	for _, dir := range s.places.privateIn(resolved) {
		if kind == Write && (!s.report.Holds(sandbox.HidesFiles) || !exists(dir)) {
			return "", fmt.Errorf("%s cannot be written: %w", resolved, errEnclosesPrivate)
		}
	}
	return resolved, nil
}

// rulesFor returns the rules that grant a checked path, and releases it from the guard.
func (s *Sandbox) rulesFor(kind Kind, path, resolved string) []sandbox.Rule {
	rules := []sandbox.Rule{{Path: path, Access: sandbox.Read}}
	for _, dir := range s.places.privateIn(resolved) {
		rules = append(rules, sandbox.Rule{Path: dir, Access: sandbox.Hide})
	}
	if kind == Read {
		return rules
	}
	rules[0].Access = sandbox.Write
	s.guard.Release(resolved)
	if !subtree.Has(s.places.workspace, resolved) { // another repository
		for _, name := range []string{".git/hooks", ".git/config"} {
			if exists(filepath.Join(resolved, name)) {
				rules = append(rules, sandbox.Rule{Path: filepath.Join(resolved, name), Access: sandbox.Read})
			}
		}
	}
	return rules
}

// Grant widens the running sandbox, until it is closed. The target must be as Normalize gave it.
func (s *Sandbox) Grant(kind Kind, target string) error {
	now, err := s.Normalize(kind, target)
	if err != nil {
		return err
	}
	if now != target {
		return fmt.Errorf("%s now leads to %s; ask again", target, now)
	}
	if kind == Host {
		err = s.grantHost(target)
	} else {
		err = s.act(func() error {
			// Read access to what can be written would take the writing away.
			if rule, shown := s.ruleFor(target); kind == Read && shown && rule.Access != sandbox.Hide {
				return nil
			}
			return s.extend(s.rulesFor(kind, target, target)...)
		})
	}
	if err == nil {
		s.record(record.Granted, target, string(kind)+", for this session")
	}
	return err
}
