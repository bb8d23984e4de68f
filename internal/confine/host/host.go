// Package host works out what commands need of the user's machine: system folders, toolchains,
// build caches, settings and variables. Everything is an allow-list, and nothing starts a process.
package host

import (
	"os"
	"path/filepath"
	"slices"

	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// Machine is the user's side of a sandbox.
type Machine struct {
	Home   string
	Env    []string
	Getenv func(name string) string
	// Writable are the real paths that commands can change. Links in them are not followed.
	Writable subtree.Set
	// Private are the real paths that must stay out of reach.
	Private subtree.Set
}

// Rules returns read access to the system and the user's toolchains, less their credentials.
func (m Machine) Rules() []sandbox.Rule {
	v := m.newView()
	v.showSystem()
	v.showToolchains()
	return v.rules
}

// Shows returns read access to those of paths that exist and are safe to show.
func (m Machine) Shows(paths ...string) []sandbox.Rule {
	v := m.newView()
	for _, path := range paths {
		v.show(path)
	}
	return v.rules
}

// view collects rules.
type view struct {
	Machine
	links        subtree.Links
	secretPlaces []string // real paths where secrets are kept
	rules        []sandbox.Rule
	shown        subtree.Set
}

func (m Machine) newView() *view { return &view{Machine: m, links: subtree.Links{}} }

// resolve is Writable.Resolve.
func (v *view) resolve(path string) (resolved string, steered bool) {
	return v.links.Resolve(v.Writable, path)
}

func (v *view) real(path string) string {
	resolved, _ := v.resolve(path)
	return resolved
}

// show makes path readable, unless it is missing or holds more than a tool could need.
func (v *view) show(path string) bool {
	if !filepath.IsAbs(path) || !exists(path) {
		return false
	}
	path = filepath.Clean(path)
	resolved, steered := v.resolve(path)
	if steered || v.Writable.Has(resolved) || v.Private.Has(resolved) || v.tooWide(resolved) {
		return false
	}
	if !v.shown.Has(path) || !v.shown.Has(resolved) {
		v.rules = append(v.rules, sandbox.Rule{Path: path, Access: sandbox.Read})
		v.shown = append(v.shown, path, resolved)
	}
	return true
}

// hide takes a file or folder out of what is shown.
func (v *view) hide(path string) {
	rule := sandbox.Rule{Path: path, Access: sandbox.Hide}
	if v.shown.Has(path) && exists(path) && !slices.Contains(v.rules, rule) {
		v.rules = append(v.rules, rule)
	}
}

// tooWide reports whether dir is a place where secrets are kept, or holds one.
func (v *view) tooWide(dir string) bool {
	if v.secretPlaces == nil {
		home := v.real(v.Home)
		v.secretPlaces = append([]string{home, "/etc", "/var", "/run", "/tmp", "/home"}, v.Private...)
		for _, name := range []string{".config", ".local/share", ".cache", ".ssh", ".cargo", "Library", "Documents", "Downloads", "Desktop"} {
			v.secretPlaces = append(v.secretPlaces, filepath.Join(home, name))
		}
	}
	return slices.ContainsFunc(v.secretPlaces, func(path string) bool { return subtree.Has(dir, path) })
}

// setting returns the path that a variable names, or else fallback in the home folder.
func (m Machine) setting(variable, fallback string) string {
	if path := m.Getenv(variable); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(m.Home, fallback)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
