package outline

import (
	"slices"
	"strings"
)

const (
	maxChunk  = 60 // lines
	window    = 40
	tinyChunk = 3 // such as an import or a constant, which says little without its neighbors
	maxMerged = 20
)

// Chunk is a run of lines, counted from 1.
type Chunk struct {
	Start, End int
	// Names are those of the definitions that it is part of, or holds.
	Names []string
}

// Chunks cuts lines along their definitions, and into windows where there are none or they are
// long. Every line that is not blank is in exactly one chunk.
func Chunks(lines []string, definitions []Definition) []Chunk {
	c := cutter{lines: lines, next: 1}
	for len(definitions) > 0 {
		definitions = c.define(definitions, nil)
	}
	c.cut(len(lines), nil)
	return c.chunks
}

type cutter struct {
	lines  []string
	next   int // the first line that is in no chunk yet
	chunks []Chunk
}

// define cuts up to the end of the first definition, and returns those that are not inside it.
func (c *cutter) define(definitions []Definition, outer []string) []Definition {
	d, rest := definitions[0], definitions[1:]
	c.cut(d.Start-1, outer)
	names := append(slices.Clone(outer), d.Name)
	for len(rest) > 0 && rest[0].Depth > d.Depth {
		if d.End-d.Start < maxMerged {
			names, rest = append(names, rest[0].Name), rest[1:]
		} else {
			rest = c.define(rest, names)
		}
	}
	c.cut(d.End, names)
	return rest
}

// cut makes chunks of the lines up to end.
func (c *cutter) cut(end int, names []string) {
	end = min(end, len(c.lines))
	for c.next <= end {
		if c.blank(c.next) {
			c.next++
			continue
		}
		last := end
		if end-c.next >= maxChunk {
			last = c.breakBefore(c.next + window)
		}
		chunk := Chunk{Start: c.next, End: last, Names: names}
		for c.blank(chunk.End) {
			chunk.End--
		}
		c.add(chunk)
		c.next = last + 1
	}
}

// breakBefore prefers to end a window at a blank line.
func (c *cutter) breakBefore(limit int) int {
	for line := limit; line > limit-window/3; line-- {
		if c.blank(line) {
			return line
		}
	}
	return limit - 1
}

func (c *cutter) add(chunk Chunk) {
	if n := len(c.chunks); n > 0 && chunk.End-chunk.Start < tinyChunk {
		last := &c.chunks[n-1]
		// A chunk with several names is a run of tiny ones, or else a member of a type.
		if run := last.End-last.Start < tinyChunk*max(1, len(last.Names)); run && chunk.End-last.Start < maxMerged || len(chunk.Names) > 0 && c.closes(chunk) {
			last.End, last.Names = chunk.End, slices.Concat(last.Names, chunk.Names)
			return
		}
	}
	c.chunks = append(c.chunks, chunk)
}

// closes reports whether a chunk is only the end of a block.
func (c *cutter) closes(chunk Chunk) bool {
	return chunk.Start == chunk.End && len(strings.TrimSpace(c.lines[chunk.Start-1])) <= len("end") && chunk.End-c.chunks[len(c.chunks)-1].End <= tinyChunk
}

func (c *cutter) blank(line int) bool { return strings.TrimSpace(c.lines[line-1]) == "" }
