package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// ErrUnavailable means that this machine cannot enforce a mode. Another mode may work.
var ErrUnavailable = errors.New("not available on this machine")

// ErrClosed is the error of a Box that has ended.
var ErrClosed = errors.New("the sandbox has ended")

// Start returns a Box that enforces plan.
func Start(plan Plan) (Box, error) {
	return StartPlanning(plan.Mode, plan.HostNetwork, func() (Plan, error) { return plan, nil })
}

// planner waits for a plan.
type planner func() (Plan, error)

// StartPlanning is Start for a plan that is still to be made, which then happens while the
// supervisor starts. mode and hostNetwork take the place of the plan's own.
func StartPlanning(mode Mode, hostNetwork bool, makePlan func() (Plan, error)) (Box, error) {
	planned := sync.OnceValues(func() (Plan, error) {
		plan, err := makePlan()
		plan.Mode, plan.HostNetwork = mode, hostNetwork
		if err == nil {
			err = checkRules(plan.Rules)
		}
		if err == nil && mode != Off {
			plan.Scratch, err = prepareScratch(plan.Scratch)
		}
		return plan, err
	})
	go planned() //nolint:errcheck // every later call has the result
	if mode == Off {
		plan, err := planned()
		if err != nil {
			return nil, err
		}
		return startOff(plan), nil
	}
	box, err := startConfined(mode, hostNetwork, planned)
	if _, planErr := planned(); planErr != nil {
		return nil, planErr
	}
	return box, err
}

func privateIn(scratch string) privateFolders {
	return privateFolders{home: filepath.Join(scratch, "home"), temp: filepath.Join(scratch, "tmp")}
}

// privateFolders are a box's own home and temporary folder, as its commands see them.
type privateFolders struct {
	home, temp string
	rules      []Rule // what the plan needs in addition
}

// prepareScratch makes the private folders, and returns the scratch folder's path without links.
func prepareScratch(scratch string) (string, error) {
	if !filepath.IsAbs(scratch) {
		return "", fmt.Errorf("the sandbox needs an absolute scratch folder, not %q", scratch)
	}
	private := privateIn(scratch)
	if err := errors.Join(os.MkdirAll(private.home, 0o700), os.MkdirAll(private.temp, 0o700)); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(scratch)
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
