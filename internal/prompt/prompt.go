// Package prompt writes the system prompt. It holds nothing that changes from turn to turn, so
// that providers can cache it.
package prompt

import (
	_ "embed"
	"fmt"
	"runtime"
	"strings"
	"time"

	"kilogo/internal/config"
)

//go:embed system.md
var system string

const (
	confined = "Commands and file tools run in a sandbox: they can write to the workspace, and to a home and $TMPDIR that vanish with the session; they cannot see the user's secrets, and reach only granted hosts. " +
		"If the task needs something that it blocks, ask with request_access; do not work around it."
	unconfined = "There is no sandbox: commands act on the user's real machine, so stay inside the workspace and take care with anything irreversible."
)

// System returns the system prompt of a session that began at started, and warnings for the user.
func System(cfg *config.Config, started time.Time, sandboxed bool) (text string, warnings []string, err error) {
	var prompt strings.Builder
	prompt.WriteString(system)
	if sandboxed {
		fmt.Fprintf(&prompt, "- %s\n", confined)
	} else {
		fmt.Fprintf(&prompt, "- %s\n", unconfined)
	}
	found := instructions{cfg: cfg}
	if err := found.collect(); err != nil {
		return "", nil, err
	}
	if len(found.files) > 0 {
		prompt.WriteString("\nFollow these instructions from the user and the project. Where they differ, a later one wins.\n")
	}
	for _, file := range found.files {
		fmt.Fprintf(&prompt, "<instructions path=%q>\n%s\n</instructions>\n", file.path, file.text)
	}
	fmt.Fprintf(&prompt, "\nWorking folder: %s\n", cfg.Dir)
	if cfg.Root != cfg.Dir {
		fmt.Fprintf(&prompt, "Workspace root: %s\n", cfg.Root)
	}
	fmt.Fprintf(&prompt, "System: %s/%s\nThis conversation began on %s.", runtime.GOOS, runtime.GOARCH, started.Format(time.DateOnly))
	return prompt.String(), found.warnings, nil
}
