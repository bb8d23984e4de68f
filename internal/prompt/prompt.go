// Package prompt writes the system prompt, and gathers the user's and the project's instructions.
// The system prompt holds nothing that changes from turn to turn, so that providers can cache it.
package prompt

import (
	"cmp"
	"context"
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
// It is the same for all agents, except one that has a file to replace its first part.
func System(ctx context.Context, cfg *config.Config, agent string, started time.Time, sandboxed bool) (text string, warnings []string, err error) {
	var prompt strings.Builder
	found := reader{cfg: cfg}
	prompt.WriteString(cmp.Or(found.override(agent), system))
	if sandboxed {
		fmt.Fprintf(&prompt, "- %s\n", confined)
	} else {
		fmt.Fprintf(&prompt, "- %s\n", unconfined)
	}
	if found.addGeneral(ctx); len(found.blocks) > 0 {
		prompt.WriteString("\nFollow these instructions from the user and the project. Where they differ, a later one wins.\n")
		prompt.WriteString(strings.Join(found.blocks, ""))
	}
	fmt.Fprintf(&prompt, "\nWorking folder: %s\n", cfg.Dir)
	if cfg.Root != cfg.Dir {
		fmt.Fprintf(&prompt, "Workspace root: %s\n", cfg.Root)
	}
	fmt.Fprintf(&prompt, "System: %s/%s\nThis conversation began on %s.", runtime.GOOS, runtime.GOARCH, started.Format(time.DateOnly))
	return prompt.String(), found.warnings, found.err
}

// override returns the text of Kilo 5's system-prompt-SLUG, or "".
func (r *reader) override(agent string) (text string) {
	for _, slug := range config.Slugs(agent) {
		for _, path := range findIn(r.cfg.Folders, "system-prompt-"+slug) {
			text = cmp.Or(r.read(path), text)
		}
	}
	if text == "" {
		return ""
	}
	return strings.NewReplacer(
		"{{mode}}", agent, "{{workspace}}", r.cfg.Dir, "{{operatingSystem}}", runtime.GOOS,
		"{{shell}}", cmp.Or(r.cfg.Shell, "bash"), "{{language}}", "the user's language",
	).Replace(text) + "\n"
}

// ModeRules returns the rules that hold for one agent alone, and warnings for the user.
func ModeRules(cfg *config.Config, agent string) (text string, warnings []string, err error) {
	found := reader{cfg: cfg}
	found.addModeRules(agent)
	return strings.Join(found.blocks, ""), found.warnings, found.err
}

func (r *reader) addModeRules(agent string) {
	folders := r.projectFolders()
	for _, slug := range config.Slugs(agent) {
		r.addRules(false, "rules-"+slug)
		r.addProjectRules(folders, "-"+slug)
	}
}

// Sources names, in their order, the instructions that System reads or, given an agent, ModeRules.
func Sources(ctx context.Context, cfg *config.Config, agent string) (names, warnings []string, err error) {
	found := reader{cfg: cfg}
	if agent == "" {
		found.addGeneral(ctx)
	} else {
		found.addModeRules(agent)
	}
	return found.names, found.warnings, found.err
}
