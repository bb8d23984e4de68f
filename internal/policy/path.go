package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"kilogo/internal/ignore"
	"kilogo/internal/subtree"
)

// pathPattern is one reading of a rule's pattern as a path.
type pathPattern struct {
	text     string
	absolute bool // is matched against the whole path, also inside the workspace
}

// pathPatterns reads a pattern as people mean it: dir/* includes dir, and **/name includes the
// top level. Inside the workspace *test* must not match on the name of a folder above it.
func pathPatterns(pattern string, action Action) []pathPattern {
	pattern = fold(strings.TrimPrefix(strings.ReplaceAll(pattern, `\`, "/"), "./"))
	patterns := []pathPattern{{pattern, strings.HasPrefix(pattern, "/") || filepath.IsAbs(pattern)}}
	if rest, ok := strings.CutPrefix(strings.TrimLeft(pattern, "*"), "/"); ok && pattern[0] == '*' {
		patterns = append(patterns, pathPattern{text: rest})
		if action != Allow {
			patterns = append(patterns, pathPattern{pattern, true})
		}
	}
	for _, p := range patterns {
		if dir, ok := strings.CutSuffix(strings.TrimRight(p.text, "*"), "/"); ok {
			patterns = append(patterns, pathPattern{dir, p.absolute})
		}
	}
	return patterns
}

// fold gives one spelling to names that people take for the same. A keyboard types an accented
// letter as one character, and macOS may store it as two.
func fold(path string) string {
	if subtree.Caseless {
		path = strings.ToLower(path)
	}
	return norm.NFC.String(path)
}

// place is a clean, absolute path and how it lies to the workspace.
type place struct {
	path     string
	relative string // to the workspace, with slashes
	inside   bool
}

func (p *Policy) locate(path string) place {
	for _, root := range p.roots() {
		if rest, ok := subtree.Rel(root, path); ok {
			return place{path: path, relative: rest, inside: true}
		}
	}
	relative, _ := filepath.Rel(p.opts.Root, path) // empty on another drive
	return place{path: path, relative: filepath.ToSlash(relative)}
}

func (p *Policy) pathMatcher(at place) matcher {
	fits := func(pattern, path string) bool { return matchWhole(pattern, fold(path)) }
	return func(r *rule) bool {
		if r.test != nil && at.inside {
			return r.test(at.relative)
		} else if r.test != nil {
			return r.test(filepath.ToSlash(at.path))
		}
		return slices.ContainsFunc(r.paths, func(pattern pathPattern) bool {
			switch {
			case !at.inside:
				return fits(pattern.text, at.path) || strings.HasPrefix(pattern.text, "..") && fits(pattern.text, at.relative)
			case pattern.absolute:
				return slices.ContainsFunc(p.roots(), func(root string) bool { return fits(pattern.text, filepath.Join(root, at.relative)) })
			}
			return fits(pattern.text, at.relative)
		})
	}
}

// absolute does not clean the path: after a link, .. is not the folder that it seems to be.
func (p *Policy) absolute(path, dir string) string {
	if path = expandHome(path, p.opts.Home); filepath.IsAbs(path) {
		return path
	}
	if path == "" {
		return dir
	}
	return dir + string(filepath.Separator) + path
}

// names returns the path as given and what it reaches. One that cannot be resolved cannot be opened.
func (p *Policy) names(path string) []string {
	names := []string{filepath.Clean(path)}
	if p.opts.Resolve == nil {
		return names
	}
	for _, spelling := range slices.Compact([]string{names[0], path}) {
		if reached, err := p.opts.Resolve(spelling); err == nil && !slices.Contains(names, reached) {
			names = append(names, reached)
		}
	}
	return names
}

// fileChecks returns what reading or editing the file with these names needs.
func (p *Policy) fileChecks(permission string, names []string) []check {
	var checks []check
	for _, name := range names {
		at := p.locate(name)
		checks = append(checks, p.fileCheck(permission, at))
		if !at.inside {
			checks = append(checks, p.outsideCheck(at, filepath.Dir(name)))
		}
	}
	return checks
}

func (p *Policy) fileCheck(permission string, at place) check {
	c := check{permission: permission, subject: at.path, matches: p.pathMatcher(at)}
	if at.inside {
		c.subject = at.relative
	}
	if permission == permEdit {
		c.asks = p.protection(at)
	} else if envFile(filepath.Base(at.path)) {
		c.asks = "files of this name often hold secrets"
	}
	c.guarded = c.asks != ""
	// Saved rules serve every project, so they name the whole path. Each change to a protected file
	// is to be seen.
	if permission == permRead || !c.guarded {
		c.always = exactly(filepath.ToSlash(at.path))
	}
	return c
}

// envFile also takes in names such as production.env.local, as Kilo does.
func envFile(name string) bool {
	name = strings.ToLower(name)
	i := strings.LastIndex(name, ".env")
	return ignore.EnvFile(name) || i > 0 && ignore.EnvFile(name[i:])
}

// protection returns why a change to the file asks, or nothing.
func (p *Policy) protection(at place) string {
	const configuration = "configures the agent"
	if slices.ContainsFunc(p.opts.ConfigDirs, func(dir string) bool { return subtree.Has(dir, at.path) }) {
		return configuration
	}
	path := filepath.ToSlash(at.path)
	if at.inside {
		path = at.relative
	}
	elements := strings.Split(strings.ToLower(path), "/")
	for i, element := range elements {
		switch element {
		case ".kilo", ".kilocode", ".kilogo", ".opencode", ".roo":
			if i+2 >= len(elements) || elements[i+1] != "plans" {
				return configuration
			}
		case "kilo.json", "kilo.jsonc", "kilogo.json", "kilogo.jsonc", "opencode.json", "opencode.jsonc", ".kilocodeignore", ".kilocodemodes", ".roomodes":
			return configuration
		case ".git", ".vscode", "agents.md":
			if !p.opts.Sandboxed {
				return "says what git, the editor or the agent will run, and there is no sandbox"
			}
		}
	}
	return ""
}

// folderChecks returns what working in a folder needs.
func (p *Policy) folderChecks(dir string) []check {
	var checks []check
	for _, name := range p.names(dir) {
		if at := p.locate(name); !at.inside {
			checks = append(checks, p.outsideCheck(at, name))
		}
	}
	return checks
}

// outsideCheck is Kilo's external_directory, for something that lies in folder or is that folder.
func (p *Policy) outsideCheck(at place, folder string) check {
	c := check{permission: permOutside, subject: at.path, matches: p.pathMatcher(at), always: exactly(filepath.ToSlash(at.path))}
	if !p.opts.Sandboxed {
		c.asks = "lies outside the workspace, and there is no sandbox"
	}
	// A folder that holds the home folder holds every secret.
	if !subtree.Has(folder, p.opts.Home) && filepath.Dir(folder) != folder && !hasWildcard(folder) {
		c.always = slices.Insert(c.always, 0, filepath.ToSlash(folder)+"/*")
	}
	return c
}

// Readable reports whether a search that was allowed may show the file at path. It follows no link.
// A rule that asks about every read singles out no file, so it hides none.
func (p *Policy) Readable(path string) bool {
	c := p.fileCheck(permRead, p.locate(filepath.Clean(p.absolute(path, p.opts.Dir))))
	v, _ := p.rules.Load().judge(&c)
	return v.action == Allow || v.action == Ask && !c.guarded && !p.singlesOut(&c)
}

// Withholds reports whether the file at path may not go into a prompt. If it is wanted by its own
// name, not through a link, a rule about every read does not keep it out.
func (p *Policy) Withholds(path string, byName bool) bool {
	c := p.fileCheck(permRead, p.locate(path))
	return !p.Readable(path) && (!byName || c.guarded || p.singlesOut(&c))
}

// singlesOut reports whether a rule restricts the subject by name.
func (p *Policy) singlesOut(c *check) bool {
	rules := p.rules.Load()
	return slices.ContainsFunc(append([][]rule{rules.user, rules.managed}, rules.tighten...), func(list []rule) bool {
		v := c.consult(list, verdict{action: Allow})
		return v.action != Allow && !v.rule.blanket
	})
}
