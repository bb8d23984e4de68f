package config

import (
	"kilogo/internal/programs"
	"kilogo/internal/subtree"
)

// Outside returns the way to programs that no agent of this project, or of its worktrees, can have changed.
func (c *Config) Outside() programs.Outside {
	origin := c.Origin()
	writable := subtree.Set{c.Dirs.WorktreeFolder(origin)}
	for _, dir := range append([]string{c.Root, origin}, c.Sandbox.WritablePaths...) {
		// No sandbox makes the home folder writable, though kilogo may be started there.
		if dir = subtree.Real(dir); !subtree.Has(dir, subtree.Real(c.Dirs.Home)) {
			writable = append(writable, dir)
		}
	}
	return programs.Outside{Getenv: c.Getenv, Env: c.Env, Writable: writable}
}
