// Package files has the tools that read, search and change files.
package files

import (
	"errors"
	"fmt"
	"strings"

	"kilogo/internal/clip"
	"kilogo/internal/policy"
	"kilogo/internal/workspace"
)

// needFile declares the given kinds of access to the file that a filePath parameter names.
func needFile(ws *workspace.Dir, path string, kinds ...func(string) policy.Access) ([]policy.Access, error) {
	if strings.TrimSpace(path) == "" {
		return nil, errors.New("filePath is empty; name a file")
	}
	needs := make([]policy.Access, len(kinds))
	for i, kind := range kinds {
		needs[i] = kind(ws.Abs(path))
	}
	return needs, nil
}

// page collects the lines of a result up to its limits.
type page struct {
	strings.Builder
	limits clip.Limits
	lines  int
}

// add appends a line if it fits. The first always does, so that paging moves on.
func (p *page) add(line string) bool {
	if p.lines > 0 && (p.lines >= p.limits.Lines || p.Len()+len(line) >= p.limits.Bytes) {
		return false
	}
	p.lines++
	p.WriteString(line)
	p.WriteByte('\n')
	return true
}

// note appends a remark of our own, which the limits do not bind.
func (p *page) note(format string, args ...any) {
	fmt.Fprintf(p, "["+format+"]\n", args...)
}
