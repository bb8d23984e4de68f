// Package config reads Kilo's configuration and kilogo's own into one form, and keeps a project's
// files from doing what only the user may.
package config

import (
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/policy"
)

// Options says where and how to load.
type Options struct {
	Dir   string   // the folder to work in; empty for the current one
	Env   []string // the whole environment, as os.Environ gives it
	Flags Flags
	// Servers are MCP servers that the user's editor asks for, in the form of the `mcp` setting.
	Servers map[string]any
	// ManagedDir is the folder of an administrator's configuration; empty for the system's.
	ManagedDir string
}

// Flags are the settings given on the command line, for one run.
type Flags struct {
	AllowHosts, AllowWrite, AllowRead []string
	NoSandbox                         bool
	Profile                           string
}

// Config is the loaded configuration. It is never changed after Load.
type Config struct {
	Settings
	Dir      string // the folder to work in: absolute, with no symbolic link
	Root     string // the top of the git work tree that holds Dir, or else Dir
	Entrance string // the path through a symbolic link by which the user got to Root, if any
	Dirs     Dirs
	Env      []string // Options.Env
	Warnings []string // for the user; they may hold text from a project

	// Files are the user's and the administrator's files that were read. One may be a link into
	// the workspace, where commands must not be able to change it.
	Files []string
	// Folders are the user's configuration folders, then the project's.
	Folders []Folder

	tree, managed, tighten     *jsonc.Node // the settings, and the two kinds of rules kept apart
	managedRules, projectRules ruleSet
	secrets                    []string
	project                    *project
	personal                   []*source
	sourceNames                []string
	userDirs                   func() []string // those that exist, without links
	readRules                  func() *policy.Policy
}

// Rules returns the permission rules that bind an agent: the user's, those of a project that is
// not trusted, which count only where they are stricter, and an administrator's, which outrank both.
func (c *Config) Rules(agent string) (user, tighten, managed []policy.Rule) {
	return slices.Concat(c.Permission, c.Agent[agent].Permission), c.projectRules.of(agent), c.managedRules.of(agent)
}

// Getenv returns the value of an environment variable.
func (c *Config) Getenv(name string) string {
	for _, entry := range slices.Backward(c.Env) {
		if key, value, _ := strings.Cut(entry, "="); sameVariable(key, name) {
			return value
		}
	}
	return ""
}

// Addresses returns the URLs among the settings.
func (c *Config) Addresses() (addresses []string) {
	mapText(c.tree, nil, func(n *jsonc.Node, _ path, _ string) *jsonc.Node {
		if strings.Contains(n.Text, "://") {
			addresses = append(addresses, n.Text)
		}
		return nil
	})
	return addresses
}

// Secrets returns every credential that the configuration holds or refers to.
func (c *Config) Secrets() []string { return slices.Clone(c.secrets) }
