package prompt

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/config"
)

const maxInstructionBytes = 512 << 10

// reader gathers files of instructions, each once.
type reader struct {
	cfg      *config.Config
	blocks   []string
	names    []string // of the blocks
	texts    map[string]bool
	size     int
	looks    int // at the disk, for patterns
	warnings []string
	err      error // the first
}

func (r *reader) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

func (r *reader) addFiles(paths ...string) {
	for _, path := range paths {
		r.add(path, r.read(path))
	}
}

// read returns a file's text, or nothing if it is to be left out.
func (r *reader) read(path string) string {
	if r.err != nil {
		return ""
	}
	data, err := r.cfg.ReadForModel(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.warn("%s is left out: it is a link to nothing", path)
	case errors.Is(err, config.ErrHidden):
		r.warn("%s is left out: %v", path, err)
	case err != nil:
		r.err = fmt.Errorf("cannot read the instructions in %s: %w", path, err)
	}
	return r.text(path, data)
}

func (r *reader) text(name string, data []byte) string {
	text, isText := clip.Text(data)
	if !isText {
		r.warn("%s is left out: it is not text", name)
	}
	if r.size += len(text); r.size > maxInstructionBytes && r.err == nil {
		r.err = fmt.Errorf("with %s the instruction files pass the limit of %d KiB; shorten them, and let them point to longer documents", name, maxInstructionBytes>>10)
	}
	return strings.TrimSpace(clip.UnixLines(text))
}

// add skips a text that it has had: projects keep copies and links for the sake of other programs.
func (r *reader) add(name, text string) {
	if r.texts == nil {
		r.texts = map[string]bool{}
	}
	if text != "" && !r.texts[text] {
		r.texts[text], r.names = true, append(r.names, name)
		r.blocks = append(r.blocks, fmt.Sprintf("<instructions path=%q>\n%s\n</instructions>\n", name, text))
	}
}

// addRules adds the files in the folders called names, in the user's configuration folders or the
// project's. It reports whether there were any.
func (r *reader) addRules(project bool, names ...string) (found bool) {
	for _, folder := range r.cfg.Folders {
		if folder.Project == project {
			found = r.addTrees(folder.Find(names...)...) || found
		}
	}
	return found
}

// addTrees adds each path that is a file, and all that is below each one that is a folder.
func (r *reader) addTrees(paths ...string) (found bool) {
	for _, path := range paths {
		files := []string{path}
		if config.IsFolder(path) {
			files = nil
			err := r.cfg.Walk(path, nil, func(file string) {
				if !leftover(file) {
					files = append(files, file)
				}
			})
			if err != nil {
				r.warn("%v", err)
			}
		}
		slices.SortStableFunc(files, func(a, b string) int {
			return strings.Compare(strings.ToLower(filepath.Base(a)), strings.ToLower(filepath.Base(b)))
		})
		r.addFiles(files...)
		found = found || len(files) > 0
	}
	return found
}

// leftover reports whether an editor or a file manager has made the file.
func leftover(file string) bool {
	endings := []string{".bak", ".old", ".orig", ".tmp", ".temp", ".swp", ".log", ".lock", ".cache", ".db", ".ini"}
	return strings.HasSuffix(file, "~") || slices.Contains(endings, strings.ToLower(filepath.Ext(file)))
}
