package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
)

// ErrUnavailable means that this machine cannot enforce a mode. Another mode may work.
var ErrUnavailable = errors.New("not available on this machine")

// ErrClosed is the error of a Box that has ended.
var ErrClosed = errors.New("the sandbox has ended")

// Start returns a Box that enforces plan.
func Start(plan Plan) (Box, error) {
	if err := checkRules(plan.Rules); err != nil {
		return nil, err
	}
	if plan.Mode == Off {
		return startOff(plan), nil
	}
	if !filepath.IsAbs(plan.Scratch) {
		return nil, fmt.Errorf("the sandbox needs an absolute scratch folder, not %q", plan.Scratch)
	}
	return startConfined(plan)
}

// unavailable says why a mode cannot be enforced here.
func unavailable(mode Mode, why error) error {
	return fmt.Errorf("the %s sandbox is %w: %w", mode, ErrUnavailable, why)
}

func checkRules(rules []Rule) error {
	for _, r := range rules {
		switch {
		case !filepath.IsAbs(r.Path):
			return fmt.Errorf("the sandbox rule for %q needs an absolute path", r.Path)
		case r.Access < Read || r.Access > Hide:
			return fmt.Errorf("the sandbox rule for %q has the unknown access %d", r.Path, r.Access)
		case r.Access == Cache && !filepath.IsAbs(r.Store):
			return fmt.Errorf("the cache rule for %q needs an absolute store", r.Path)
		}
	}
	return nil
}
