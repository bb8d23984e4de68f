package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
	"kilogo/internal/ignore"
	"kilogo/internal/policy"
)

// Folder is a configuration folder that exists, such as .kilo or ~/.config/kilo.
type Folder struct {
	Path    string
	Project bool
	root    string   // for a project's: the checkout that it belongs to
	names   []string // of what it holds
}

// Find returns the paths of the entries with any of the names, in any letter case.
func (f Folder) Find(names ...string) []string {
	var paths []string
	for _, name := range names {
		for _, held := range f.names {
			if strings.EqualFold(held, name) {
				paths = append(paths, filepath.Join(f.Path, held))
			}
		}
	}
	return paths
}

// List returns the folder at dir, which is empty if it cannot be listed.
func List(dir string) Folder {
	folder, _ := readFolder(dir)
	return folder
}

func readFolder(dir string) (Folder, error) {
	folder := Folder{Path: dir}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		folder.names = append(folder.names, entry.Name())
	}
	return folder, err
}

// Names returns the names of what the folder holds.
func (f Folder) Names() []string { return f.names }

// ReadsProject reports whether the project's own files count at all.
func (c *Config) ReadsProject() bool { return !c.switchedOn("KILO_DISABLE_PROJECT_CONFIG") }

// Disabled reports whether one of Kilo's variables KILO_DISABLE_NAME is set.
func (c *Config) Disabled(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c.switchedOn("KILO_DISABLE_" + name) })
}

// Ancestry returns the folders from Root down to Dir.
func (c *Config) Ancestry() []string {
	folders := []string{c.Dir}
	for folders[0] != c.Root {
		folders = slices.Insert(folders, 0, filepath.Dir(folders[0]))
	}
	return folders
}

// InProject reports whether an absolute path is written as one in the workspace.
func (c *Config) InProject(path string) bool { return within(c.Root, path) }

// findFolders lists the user's configuration folders, then the project's.
func (l *loader) findFolders() {
	add := func(dir, root string) bool {
		if root == "" && l.InProject(dir) {
			root = l.Root
		}
		folder, err := readFolder(dir)
		if err != nil && !absent(err) {
			l.warnings.add(named(dir), "its agents, rules, commands and skills are left out: %v; make the folder readable", err)
		}
		folder.root, folder.Project = root, root != ""
		if len(folder.names) > 0 && !slices.ContainsFunc(l.Folders, func(known Folder) bool { return known.Path == dir }) {
			l.Folders = append(l.Folders, folder)
		}
		return len(folder.names) > 0
	}
	addIn := func(dir, root string) {
		if !add(filepath.Join(dir, ".kilocode"), root) {
			add(filepath.Join(dir, ".roo"), root)
		}
		add(filepath.Join(dir, ".kilo"), root)
	}
	add(l.Dirs.KiloConfig, "")
	addIn(l.Dirs.Home, "")
	add(l.Dirs.Config, "")
	if named := l.Getenv("KILO_CONFIG_DIR"); named != "" {
		add(l.Dirs.resolve(named, l.Dir), "")
	}
	if !l.ReadsProject() {
		return
	}
	if main := mainCheckout(l.Root); main != "" {
		addIn(main, main)
	}
	for _, dir := range l.Ancestry() {
		addIn(dir, l.Root)
	}
}

// ProjectControls reports whether the project, and not the user, decides what is at path.
func (c *Config) ProjectControls(path string) bool { return c.rootOf(path) != "" }

// rootOf returns the checkout that controls what is at path, or "" if the user does.
func (c *Config) rootOf(path string) string {
	if c.InProject(path) {
		return c.Root
	}
	for _, folder := range c.Folders {
		if folder.Project && within(folder.Path, path) {
			return folder.root
		}
	}
	return ""
}

// ErrHidden is why a project's file is not read for the model.
var ErrHidden = errors.New("it leads outside the project or to a file that is hidden from the model")

// ReadForModel returns the text of a file that goes into a prompt. That is written outside the
// sandbox, so a file that a project controls may lead to nothing that is hidden from the model.
func (c *Config) ReadForModel(file string) ([]byte, error) {
	if c.rootOf(file) == "" {
		file = c.followIntoProject(file)
	}
	root := c.rootOf(file)
	if root == "" {
		return readFile(os.OpenFile, file)
	}
	rel, err := locate(root, file)
	if err != nil && !errors.Is(err, errOutside) {
		return nil, err
	}
	// People list .kilocode in .kilocodeignore to keep the model from changing its rules.
	meant := filepath.Join(root, rel) == file && !ignore.EnvFile(filepath.Base(file)) &&
		(filepath.Dir(file) == root && strings.HasSuffix(file, "modes") || slices.ContainsFunc(c.Folders, func(f Folder) bool { return within(f.Path, file) }))
	if err != nil || !meant && c.hidden(root, rel) || c.readRules().Withholds(filepath.Join(c.Root, rel), filepath.Join(root, rel) == file) {
		return nil, ErrHidden
	}
	return readLocated(root, rel)
}

// followIntoProject returns the project's file that one of the user's is a link to, or else file.
// With their dotfiles as the workspace, the model could make that a link to anything.
func (c *Config) followIntoProject(file string) string {
	const maxLinks = 40
	for hop, n := file, 0; n < maxLinks; n++ {
		dir, _ := filepath.EvalSymlinks(filepath.Dir(hop)) // reading the file reports a failure
		if hop = filepath.Join(dir, filepath.Base(hop)); c.InProject(hop) {
			return hop
		}
		target, err := os.Readlink(hop)
		if err != nil {
			break
		}
		if hop = target; !filepath.IsAbs(target) {
			hop = filepath.Join(dir, target)
		}
	}
	return file
}

// newReadRules returns the top-level rules of the user and the administrator. It works on the
// sources as they are written, because it is needed while they are being combined.
func (l *loader) newReadRules() *policy.Policy {
	opts := policy.Options{Root: l.Root, Home: l.Dirs.Home, Sandboxed: true}
	for _, s := range l.sources {
		rules := flatten(s.raw.Get("permission"))
		for i, rule := range rules {
			rules[i].Action = policy.Action(strings.ToLower(strings.TrimSpace(string(rule.Action))))
		}
		if s.scope == managed {
			opts.Managed = append(opts.Managed, rules...)
		} else if s.root == "" {
			opts.Rules = append(opts.Rules, rules...)
		}
	}
	variable, _ := jsonc.Parse("", []byte(l.Getenv(permissionVariable)), func(string, jsonc.Pos) {}) // fromVariables reports a fault
	opts.Rules = append(opts.Rules, flatten(variable)...)
	return policy.New(opts)
}

// Walk calls visit for each file below dir, less those whose names start with a dot. It follows
// links, except out of a project. If enter is set, it says whether to look into a folder.
func (c *Config) Walk(dir string, enter func(dir string) bool, visit func(file string)) error {
	root, entered, seen := c.rootOf(dir), map[string]bool{}, 0
	var refused error
	var walk func(dir, target string) error
	walk = func(dir, target string) error {
		if target == "" {
			target, _ = filepath.EvalSymlinks(dir) // a link to nothing holds nothing
		}
		if target != "" && root != "" && !within(root, target) {
			refused = errors.Join(refused, fmt.Errorf("%s is left out: %w", dir, ErrHidden))
			return nil
		}
		if target == "" || entered[target] || enter != nil && !enter(dir) {
			return nil
		}
		entered[target] = true
		entries, err := os.ReadDir(dir)
		if err != nil && !absent(err) {
			refused = errors.Join(refused, fmt.Errorf("a folder is left out: %w; make it readable", err))
			return nil
		}
		for _, entry := range entries {
			if seen++; seen > maxItems {
				return fmt.Errorf("%s is not read to its end: there are more than %d files and folders", dir, maxItems)
			}
			path := filepath.Join(dir, entry.Name())
			switch {
			case entry.Name()[0] == '.' || entry.Name() == "node_modules":
			case entry.IsDir():
				err = walk(path, filepath.Join(target, entry.Name()))
			case entry.Type() == fs.ModeSymlink && IsFolder(path):
				err = walk(path, "")
			default:
				visit(path)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return errors.Join(walk(dir, ""), refused)
}

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
