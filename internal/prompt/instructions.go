package prompt

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kilogo/internal/config"
	"kilogo/internal/ignore"
)

const maxInstructionBytes = 512 << 10

// instructions gathers the files that tell the model how to work here, in Kilo's order.
type instructions struct {
	cfg      *config.Config
	files    []instructionFile
	size     int
	warnings []string
}

type instructionFile struct{ path, target, text string }

func (in *instructions) collect() error {
	for _, path := range in.globalFile() {
		if err := in.add(path, false); err != nil {
			return err
		}
	}
	for _, path := range in.projectFiles() {
		if err := in.add(path, true); err != nil {
			return err
		}
	}
	for _, entry := range in.cfg.Instructions {
		for _, path := range in.expand(entry.Path) {
			if err := in.add(path, entry.Confined || in.inProject(path)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *instructions) globalFile() []string {
	dirs := in.cfg.Dirs
	candidates := []string{filepath.Join(dirs.Config, "AGENTS.md"), filepath.Join(dirs.KiloConfig, "AGENTS.md")}
	if dir := in.cfg.Getenv("KILO_CONFIG_DIR"); dir != "" && !in.inProject(dir) {
		candidates = slices.Insert(candidates, 0, filepath.Join(dir, "AGENTS.md"))
	}
	if in.usesClaudeFiles() {
		candidates = append(candidates, filepath.Join(dirs.Home, ".claude", "CLAUDE.md"))
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); err == nil {
			return []string{path}
		}
	}
	return nil
}

func (in *instructions) usesClaudeFiles() bool {
	return !in.switchedOn("KILO_DISABLE_CLAUDE_CODE") && !in.switchedOn("KILO_DISABLE_CLAUDE_CODE_PROMPT")
}

func (in *instructions) switchedOn(variable string) bool {
	value := in.cfg.Getenv(variable)
	return value == "1" || strings.EqualFold(value, "true")
}

// folders returns the folders from the workspace's root down to the working folder.
func (in *instructions) folders() []string {
	folders := []string{in.cfg.Dir}
	for folders[0] != in.cfg.Root {
		folders = slices.Insert(folders, 0, filepath.Dir(folders[0]))
	}
	return folders
}

// projectFiles returns every copy of the first kind of instruction file that the project has. Case
// is ignored, so that a project behaves the same on every file system.
func (in *instructions) projectFiles() []string {
	if in.switchedOn("KILO_DISABLE_PROJECT_CONFIG") {
		return nil
	}
	kinds := []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"}
	if !in.usesClaudeFiles() {
		kinds = slices.Delete(kinds, 1, 2)
	}
	found := make([][]string, len(kinds))
	for _, folder := range in.folders() {
		entries, _ := os.ReadDir(folder) // a folder that cannot be listed has no instructions for us
		for _, entry := range entries {
			if i := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, entry.Name()) }); i >= 0 && !entry.IsDir() {
				found[i] = append(found[i], filepath.Join(folder, entry.Name()))
			}
		}
	}
	if i := slices.IndexFunc(found, func(paths []string) bool { return len(paths) > 0 }); i >= 0 {
		return found[i]
	}
	return nil
}

func (in *instructions) expand(pattern string) []string {
	if strings.Contains(pattern, "://") {
		in.warn("instructions: %s is left out, because kilogo does not fetch instructions; save it as a file", pattern)
		return nil
	}
	folders := in.folders()
	if filepath.IsAbs(pattern) {
		base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
		folders, pattern = []string{base}, rest
	}
	var paths []string
	for _, folder := range folders {
		base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
		base = filepath.Join(folder, base)
		matches, err := doublestar.Glob(os.DirFS(base), rest, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		if err != nil {
			in.warn("instructions: %s is not a valid pattern", pattern)
			return nil
		}
		for _, match := range matches {
			paths = append(paths, filepath.Join(base, match))
		}
	}
	if len(paths) == 0 && !strings.ContainsAny(pattern, "*?[{") {
		in.warn("instructions: there is no file %s", pattern)
	}
	return paths
}

func (in *instructions) inProject(path string) bool {
	absolute, _ := filepath.Abs(path)
	relative, err := filepath.Rel(in.cfg.Root, absolute)
	return err == nil && filepath.IsLocal(relative)
}

// add reads a file. One that a project controls must not lead to anything that the sandbox hides:
// the prompt is written outside the sandbox, and goes to the model's provider.
func (in *instructions) add(path string, confined bool) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		in.warn("%s is left out: it is a link to nothing", path)
		return nil
	}
	if err == nil && confined && !in.mayShow(target) {
		in.warn("%s is left out: it leads outside the project or to a hidden file", path)
		return nil
	}
	if slices.ContainsFunc(in.files, func(file instructionFile) bool { return file.target == target }) {
		return nil
	}
	text := ""
	if err == nil {
		text, err = in.read(target, confined)
	}
	if err != nil {
		return fmt.Errorf("cannot read the instructions in %s: %w", path, err)
	}
	if in.size += len(text); in.size > maxInstructionBytes {
		return fmt.Errorf("with %s the instruction files pass the limit of %d KiB; shorten them, and let them point to longer documents", path, maxInstructionBytes>>10)
	}
	if text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")); text != "" {
		in.files = append(in.files, instructionFile{path, target, text})
	}
	return nil
}

func (in *instructions) mayShow(target string) bool {
	if !in.inProject(target) || ignore.EnvFile(filepath.Base(target)) {
		return false
	}
	relative, _ := filepath.Rel(in.cfg.Root, target)
	if slices.Contains(strings.Split(strings.ToLower(relative), string(filepath.Separator)), ".git") {
		return false // a remote's address can hold a token
	}
	hidden, _ := in.read(filepath.Join(in.cfg.Root, ignore.KiloFile), true) // most projects have none
	return !ignore.ParseKilo([]byte(hidden)).Covers(filepath.ToSlash(relative), false)
}

func (in *instructions) read(path string, confined bool) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	folder := filepath.Dir(path)
	if confined {
		folder = in.cfg.Root
	}
	relative, _ := filepath.Rel(folder, path)
	file, err := os.OpenInRoot(folder, relative)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxInstructionBytes+1))
	return string(text), err
}

func (in *instructions) warn(format string, args ...any) {
	in.warnings = append(in.warnings, fmt.Sprintf(format, args...))
}
