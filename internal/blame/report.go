package blame

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"kilogo/internal/checkpoint"
	"kilogo/internal/checkpoint/blob"
	"kilogo/internal/checkpoint/tree"
)

// File holds the lines of a file that a report is about.
type File struct {
	Path  string
	Lines []Line
}

// Written counts the lines that the agent wrote.
func (f File) Written() (n int) {
	for _, line := range f.Lines {
		if line.Turn != nil {
			n++
		}
	}
	return n
}

// Span is a run of lines that one turn wrote.
type Span struct {
	Path  string `json:"path"`
	First int    `json:"first"`
	Last  int    `json:"last"`
	checkpoint.Label
	Time time.Time `json:"time"`
}

// Spans returns the agent's lines.
func (f File) Spans() (spans []Span) {
	for i, line := range f.Lines {
		switch {
		case line.Turn == nil:
		case i > 0 && f.Lines[i-1].Turn == line.Turn && f.Lines[i-1].Number == line.Number-1:
			spans[len(spans)-1].Last++
		default:
			spans = append(spans, Span{f.Path, line.Number, line.Number, line.Turn.Label, line.Turn.Started})
		}
	}
	return spans
}

// File returns the lines of a file in the workspace at root. Its path is relative, with slashes.
func (l *Ledger) File(root, path string) (File, error) {
	cursor := tree.Cursor{Roots: tree.Roots{Workspace: root}}
	defer cursor.Close()
	data, err := cursor.ReadFile(path, checkpoint.MaxTextSize)
	if errors.Is(err, tree.ErrTooLarge) {
		l.tooLarge[path] = true
		return File{}, fmt.Errorf("%s is over %d MiB, which is more than blame compares by line; `kilogo undo --list` shows the turns", path, checkpoint.MaxTextSize>>20)
	} else if err != nil {
		return File{}, err
	}
	if bytes.Contains(data, []byte{0}) {
		return File{}, fmt.Errorf("%s is not a text file, so it has no lines", path)
	}
	return File{path, l.lines(path, string(data), time.Now())}, nil
}

// Folder returns the files below dir, which may be ".", that hold lines by the agent.
func (l *Ledger) Folder(root, dir string) (files []File) {
	for _, path := range slices.Sorted(maps.Keys(l.byPath)) {
		if dir != "." && !strings.HasPrefix(path, dir+"/") {
			continue
		}
		// It may have been deleted since, or be no text, or too large.
		if file, err := l.File(root, path); err == nil && file.Written() > 0 {
			files = append(files, file)
		}
	}
	return files
}

// Git runs git in the workspace, and returns its output.
type Git func(args ...string) ([]byte, error)

// Commit returns the lines that a commit adds to its first parent, for the files where the agent wrote
// any of them, and the number that it adds in all.
func (l *Ledger) Commit(git Git, revision string) (files []File, added int, err error) {
	out, err := git("rev-list", "--timestamp", "--max-count=1", "--ignore-missing", "--end-of-options", revision+"^{commit}", "--")
	unknown := fmt.Errorf("%q is neither a file or folder, nor a commit that git finds here", revision)
	if err != nil {
		return nil, 0, fmt.Errorf("%w: %w", unknown, err)
	}
	var seconds int64
	var commit string
	if _, err := fmt.Sscan(string(out), &seconds, &commit); err != nil {
		return nil, 0, unknown
	}
	out, err = git("diff-tree", "-r", "-z", "-M", "--root", "--relative", "--no-commit-id", "--diff-merges=first-parent", "--raw", "--numstat", commit)
	if err != nil {
		return nil, 0, err
	}
	// Each raw entry is ":MODE MODE ID ID STATUS" and its paths, two if it is a rename. The counts follow.
	fields := strings.Split(string(out), "\x00")
	for len(fields) > 2 && strings.HasPrefix(fields[0], ":") {
		entry := strings.Fields(fields[0])
		if len(entry) != 5 {
			return nil, 0, fmt.Errorf("git printed %q, which is no change", fields[0])
		}
		from, to := fields[1], fields[1]
		if fields = fields[2:]; entry[4][0] == 'R' {
			to, fields = fields[0], fields[1:]
		}
		file, err := l.added(git, entry, from, to, time.Unix(seconds+1, 0))
		if err != nil {
			return nil, 0, err
		}
		if file.Written() > 0 {
			files = append(files, file)
		}
	}
	for i := 0; i < len(fields); i++ {
		count, _, _ := strings.Cut(fields[i], "\t")
		n, _ := strconv.Atoi(count) // "-" for a binary file
		if added += n; strings.HasSuffix(fields[i], "\t") {
			i += 2
		}
	}
	return files, added, nil
}

func (l *Ledger) added(git Git, entry []string, from, to string, at time.Time) (File, error) {
	var id blob.ID
	known := id.UnmarshalText([]byte(entry[3])) == nil && l.versions[id] != nil
	if len(l.byPath[to]) > 0 {
		from = to
	}
	if !strings.HasPrefix(entry[1], "100") || !known && len(l.byPath[from]) == 0 {
		return File{}, nil
	}
	var texts [2][]byte
	for i := range texts {
		if !strings.HasPrefix(strings.TrimPrefix(entry[i], ":"), "100") {
			continue
		}
		size, err := git("cat-file", "-s", entry[2+i])
		if n, _ := strconv.Atoi(strings.TrimSpace(string(size))); err != nil {
			return File{}, err
		} else if n > checkpoint.MaxTextSize {
			l.tooLarge[to] = true
			return File{}, nil
		}
		if texts[i], err = git("cat-file", "blob", entry[2+i]); err != nil || bytes.Contains(texts[i], []byte{0}) {
			return File{}, err
		}
	}
	origins := match(splitLines(string(texts[0])), splitLines(string(texts[1])))
	lines := l.lines(from, string(texts[1]), at)
	return File{to, slices.DeleteFunc(lines, func(line Line) bool { return origins[line.Number-1] >= 0 })}, nil
}
