package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"kilogo/internal/config/jsonc"
)

const maxFile = 4 << 20

// scope says whose a source is, and so what it may do.
type scope int

const (
	personal  scope = iota // the user's
	inline                 // KILO_CONFIG_CONTENT: the user's, but it can only tighten the sandbox
	trusted                // a project's, approved with `kilogo trust`
	untrusted              // a project's
	managed                // an administrator's
)

// source is one file or variable.
type source struct {
	name  string // its path, or the variable's name
	scope scope
	dir   string // from which its {file:} paths are read
	root  string // for a project's: the folder that it belongs to
	data  []byte
	raw   *jsonc.Node // as written; nil if it is blank

	translate format // for a document, in which references are plain text
	literal   bool   // its references are plain text too
	optional  bool   // it can hold no limit, so that it is left out if it is broken
	modes     bool   // it holds Kilo 5's modes
	servers   bool   // it holds Kilo 5's MCP servers
}

// folderFiles are the names read in a configuration folder, weakest first.
func folderFiles(dir string) []string {
	return joinAll(dir, "kilo.jsonc", "kilo.json", "opencode.jsonc", "opencode.json")
}

func ownFiles(dirs Dirs) []string { return joinAll(dirs.Config, "kilogo.json", "kilogo.jsonc") }

func globalFiles(dirs Dirs) []string {
	kilo := joinAll(dirs.KiloConfig, "config.json", "kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc")
	return append(kilo, ownFiles(dirs)...)
}

func joinAll(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

func systemManagedDir(getenv func(string) string) string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/kilo"
	case "windows":
		return filepath.Join(cmp.Or(getenv("ProgramData"), `C:\ProgramData`), "kilo")
	default:
		return "/etc/kilo"
	}
}

// findSources reads every source but KILO_PERMISSION, weakest first.
func (l *loader) findSources(opts Options) error {
	l.findFolders()
	l.findModes()
	l.findServers()
	for _, file := range globalFiles(l.Dirs) {
		l.addFile(file, personal, "")
	}
	l.findDocuments(false)
	if named := l.Getenv("KILO_CONFIG"); named != "" {
		file := l.Dirs.resolve(named, l.Dir)
		if _, err := os.Stat(file); err != nil {
			return fmt.Errorf("KILO_CONFIG names a file that cannot be read: %w", err)
		}
		l.addUnlessInProject(file)
	}
	if l.ReadsProject() {
		l.findProjectFiles()
		l.findDocuments(true)
	}
	l.lateFrom = len(l.sources)
	folders := joinAll(l.Dirs.Home, ".kilocode", ".kilo")
	if named := l.Getenv("KILO_CONFIG_DIR"); named != "" {
		folders = append(folders, l.Dirs.resolve(named, l.Dir))
	}
	for _, folder := range folders {
		for _, file := range folderFiles(folder) {
			l.addUnlessInProject(file)
		}
	}
	if content := l.Getenv("KILO_CONFIG_CONTENT"); content != "" {
		l.add(&source{name: "KILO_CONFIG_CONTENT", scope: inline, dir: l.Dir, data: []byte(content)})
	}
	if len(opts.Servers) > 0 {
		data, _ := json.Marshal(map[string]any{"mcp": opts.Servers}) // it was decoded from JSON
		l.add(&source{name: "the editor's MCP servers", scope: personal, dir: l.Dir, data: data, literal: true})
	}
	for _, file := range folderFiles(cmp.Or(opts.ManagedDir, systemManagedDir(l.Getenv))) {
		l.addFile(file, managed, "")
	}
	l.readRules = sync.OnceValue(l.newReadRules)
	if l.err != nil {
		return l.err
	}
	err := l.readDocuments()
	for _, s := range l.sources {
		l.sourceNames = append(l.sourceNames, s.name)
	}
	return err
}

func (l *loader) findProjectFiles() {
	upwards := l.Ancestry()
	slices.Reverse(upwards)
	for _, names := range [][]string{{"kilo.json", "kilo.jsonc"}, {"opencode.json", "opencode.jsonc"}} {
		for _, dir := range slices.Backward(upwards) {
			for _, file := range joinAll(dir, names...) {
				l.addFile(file, untrusted, l.Root)
			}
		}
	}
	addFolders := func(dir, root string) {
		for _, folder := range joinAll(dir, ".kilocode", ".kilo") {
			if _, err := os.Lstat(folder); absent(err) {
				continue
			}
			for _, file := range folderFiles(folder) {
				l.addFile(file, untrusted, root)
			}
		}
	}
	if main := mainCheckout(l.Root); main != "" {
		addFolders(main, main)
	}
	for _, dir := range upwards {
		addFolders(dir, l.Root)
	}
}

// mainCheckout returns the main work tree of the linked one at root, or "". Anyone can write a
// .git file, so the repository that it names must name it in turn.
func mainCheckout(root string) string {
	follow := func(file, prefix string) string {
		data, _ := readFile(os.OpenFile, file) // a folder or a missing file leads nowhere
		target, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
		if !ok || target == "" {
			return ""
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(file), target)
		}
		target, _ = filepath.EvalSymlinks(target) // empty if it fails
		return target
	}
	link := filepath.Join(root, ".git")
	admin := follow(link, "gitdir: ")
	common := filepath.Dir(filepath.Dir(admin))
	if admin == "" || filepath.Base(common) != ".git" || follow(filepath.Join(admin, "gitdir"), "") != link {
		return ""
	}
	return filepath.Dir(common)
}

// addUnlessInProject adds a file as the user's, unless the project could have written it.
func (l *loader) addUnlessInProject(file string) {
	resolved, err := filepath.EvalSymlinks(file)
	switch {
	case absent(err):
	case within(l.Root, file):
		l.addFile(file, untrusted, l.Root)
	case err == nil && within(l.Root, resolved):
		l.addFile(resolved, untrusted, l.Root)
	default:
		l.addFile(file, personal, "")
	}
}

func (l *loader) addFile(file string, scope scope, root string) {
	if l.err != nil || slices.ContainsFunc(l.sources, func(s *source) bool { return s.name == file && scope != managed }) {
		return
	}
	info, err := os.Lstat(file)
	if absent(err) {
		return
	}
	var data []byte
	if root == "" {
		data, err = readFile(os.OpenFile, file)
	} else {
		data, err = readInside(root, file)
	}
	switch {
	case errors.Is(err, errOutside):
		l.warnings.add(named(file), "this file is ignored: it is a link out of the project")
	case absent(err) && info != nil:
		l.err = fmt.Errorf("%s is a link to a file that does not exist; mend or remove it", file)
	case err != nil:
		l.err = fmt.Errorf("cannot read the configuration: %w", err)
	default:
		if root == "" {
			l.Files = append(l.Files, file)
		}
		l.add(&source{name: file, scope: scope, dir: filepath.Dir(file), root: root, data: data})
	}
}

func (l *loader) add(s *source) {
	if l.err == nil {
		s.raw, l.err = parse(s.name, s.data, &l.warnings)
		l.sources = append(l.sources, s)
		if s.scope == personal && s.raw != nil {
			l.personal = append(l.personal, s)
		}
	}
}

func parse(name string, data []byte, warnings *warnings) (*jsonc.Node, error) {
	tree, err := jsonc.Parse(name, data, func(key string, at jsonc.Pos) {
		warnings.add(at, "%s is given twice; where the two differ, this one holds", path{key})
	})
	if tree != nil && !tree.Is(jsonc.Object) && name != permissionVariable {
		return nil, tree.Pos.Errorf("the configuration must be an object in { }")
	}
	return tree, err
}

// named returns the position of a source that has no text.
func named(name string) jsonc.Pos { return jsonc.Pos{Source: &jsonc.Source{Name: name}} }

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

func within(root, path string) bool {
	rel, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(rel)
}

// readFile reads a regular file of at most maxFile bytes. It never waits for a pipe's writer.
func readFile(open func(string, int, fs.FileMode) (*os.File, error), name string) ([]byte, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a regular file", file.Name()))
	}
	return readLimited(file.Name(), file)
}

func readLimited(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB; shorten or remove it", name, maxFile>>20)
	}
	return data, err
}

var errOutside = errors.New("outside the project")

// locate returns where file really is, relative to root.
func locate(root, file string) (string, error) {
	if !within(root, file) {
		return "", errOutside
	}
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	if !within(root, resolved) {
		return "", errOutside
	}
	return filepath.Rel(root, resolved)
}

func readInside(root, file string) ([]byte, error) {
	rel, err := locate(root, file)
	if err != nil {
		return nil, err
	}
	return readLocated(root, rel)
}

// readLocated reads what locate has found. A link may be swapped in after that look, and os.Root
// would not follow it out.
func readLocated(root, rel string) ([]byte, error) {
	tree, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	return readFile(tree.OpenFile, rel)
}
